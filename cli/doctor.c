#include "cli/diagnosis.h"
#include "cli/output.h"
#include "daemon/export/api.h"
#include "wavegauge/log.h"

/* NULL if memory ran out. */
static json_t *take_snapshot(const struct wg_output *output)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer document = { 0 };

    if (wg_api_write(output, WG_API_SNAPSHOT, NULL, &document) < 0)
        return NULL;

    /* A counter may be larger than jansson's integers. */
    return json_loadb(document.data, document.size, JSON_DECODE_INT_AS_REAL, NULL);
}

static int run(const struct wg_invocation *invocation)
{
    wg_log_setup(WG_LOG_ERROR); /* the report says all that the log would */

    WG_CLEANUP(wg_one_shot_release) struct wg_one_shot one_shot = { 0 };
    if (wg_one_shot_take(&one_shot, invocation->io, invocation->config) < 0)
        return EXIT_FAILURE;

    json_auto_t *snapshot = take_snapshot(one_shot.output);

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { .failed = !snapshot };
    bool is_well = wg_diagnosis_write(snapshot, invocation->config, &text);
    int status = wg_command_print(&text);
    return is_well ? status : EXIT_FAILURE;
}

const struct wg_command wg_doctor_command = { .reach = WG_RUNS_COLLECTORS, .run = run };
