/* The command `dump`: samples with its caller's rights, and prints what the daemon would serve. */
#include <string.h>
#include <time.h>

#include "cli/one_shot.h"
#include "cli/pipeline.h"
#include "daemon/export/api.h"
#include "daemon/export/exposition.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define START_PATIENCE_NS (3 * WG_SECOND)

/* The rings must be emptied this often, however seldom we print. */
#define LONGEST_SLEEP_NS (2 * WG_SECOND)

static struct settings {
    bool as_json;
    uint64_t every_ns; /* 0 prints once */
} settings;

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
        .field = offsetof(struct settings, as_json),
    },
    {
        .name = "--every",
        .help = "go on sampling, and print this often",
        WG_TAKES_PERIOD,
        .field = offsetof(struct settings, every_ns),
    },
    { 0 },
};

static int print(const struct wg_output *output)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    int error = settings.as_json ? wg_api_write(output, WG_API_SNAPSHOT, NULL, &text)
                                 : wg_exposition_write(output, WG_EXPOSITION_TEXT, &text);

    text.failed |= error < 0;
    return wg_print_text(&text);
}

/* Ends only on a signal, or when the output can no longer be written. */
static int print_repeatedly(const struct wg_invocation *invocation)
{
    struct wg_receiver *receiver;

    int r = wg_pipeline_start(invocation->io, invocation->config, &receiver);
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "cannot run the collectors: %s", wg_error_text(r));
        return EXIT_FAILURE;
    }

    /* Each document is then one system call. */
    setvbuf(stdout, NULL, _IONBF, 0);

    const struct wg_output *output = wg_pipeline_await(receiver, START_PATIENCE_NS);
    while (print(output) == EXIT_SUCCESS) {
        uint64_t due_ns = output->model->now_ns + settings.every_ns;

        do {
            uint64_t now_ns = wg_io_now(invocation->io);
            struct timespec pause =
                wg_timespec(WG_MIN(due_ns - WG_MIN(now_ns, due_ns), LONGEST_SLEEP_NS));

            nanosleep(&pause, NULL);
            output = wg_receiver_poll(receiver);
        } while (output->model->now_ns < due_ns);
    }
    return EXIT_FAILURE;
}

static int run(const struct wg_invocation *invocation)
{
    if (settings.every_ns > 0)
        return print_repeatedly(invocation);

    WG_CLEANUP(wg_one_shot_release) struct wg_one_shot one_shot = { 0 };
    if (wg_one_shot_take(&one_shot, invocation->io, invocation->config) < 0)
        return EXIT_FAILURE;
    return print(one_shot.output);
}

const struct wg_command wg_dump_command = {
    .reach = WG_RUNS_COLLECTORS,
    .flags = flags,
    .settings = &settings,
    .run = run,
};
