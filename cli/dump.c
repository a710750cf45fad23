#include <string.h>

#include "cli/output.h"
#include "daemon/export/api.h"
#include "daemon/export/exposition.h"

static bool as_json;

static bool set_format(void *field, const char *value)
{
    bool *json = field;

    *json = strcmp(value, "json") == 0;
    return *json || strcmp(value, "prometheus") == 0;
}

static const struct wg_flag flags[] = {
    {
        .name = "--format",
        .value = "prometheus|json",
        .help = "what to print (prometheus)",
        .expected = "prometheus or json",
        .set = set_format,
    },
    { 0 },
};

static int run(const struct wg_invocation *invocation)
{
    WG_CLEANUP(wg_one_shot_release) struct wg_one_shot one_shot = { 0 };
    if (wg_one_shot_take(&one_shot, invocation->io, invocation->config) < 0)
        return EXIT_FAILURE;

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    int error = as_json ? wg_api_write(one_shot.output, WG_API_SNAPSHOT, NULL, &text)
                        : wg_exposition_write(one_shot.output, WG_EXPOSITION_TEXT, &text);

    text.failed |= error < 0;
    return wg_command_print(&text);
}

const struct wg_command wg_dump_command = {
    .reach = WG_RUNS_COLLECTORS,
    .flags = flags,
    .settings = &as_json,
    .run = run,
};
