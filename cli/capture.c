/* The command `capture`: records what the collectors read, and saves it scrubbed. */
#include "hw/io/capture/capture.h"

#include "cli/one_shot.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

static void free_trace(struct wg_trace **trace)
{
    wg_trace_free(*trace);
}

static int finish_scrubbed(struct wg_io *recorder, const struct wg_config *config,
                           struct wg_trace **ret)
{
    WG_CLEANUP(free_trace) struct wg_trace *raw = NULL;

    int error = wg_recorder_finish(recorder, &raw);
    return error < 0 ? error : wg_trace_scrub(raw, config->allocations_path, ret);
}

/* Runs the ordinary collectors, so that the gates decide what is read. NULL on failure. */
static struct wg_trace *record(const struct wg_invocation *invocation, size_t *ret_gpus)
{
    /* Static and never freed: a thread that is stuck in the driver may go on using it. */
    static struct wg_io *recorder;
    struct wg_trace *trace = NULL;

    int error = wg_recorder_new(invocation->io, &recorder);
    if (error == 0) {
        WG_CLEANUP(wg_one_shot_release) struct wg_one_shot one_shot = { 0 };
        if (wg_one_shot_take(&one_shot, recorder, invocation->config) < 0)
            return NULL;

        *ret_gpus = one_shot.output->model->served[WG_ENTITY_GPU].count;
        error = finish_scrubbed(recorder, invocation->config, &trace);
    }
    if (error < 0)
        wg_log(WG_LOG_ERROR, "cannot record: %s", wg_error_text(error));
    return trace;
}

static int run(const struct wg_invocation *invocation)
{
    const char *directory = invocation->argument;
    struct wg_problem problem;
    size_t gpus = 0;

    WG_CLEANUP(wg_closep) int directory_fd = wg_capture_open_directory(directory);
    if (directory_fd < 0) {
        wg_log(WG_LOG_ERROR, "cannot capture into %s: %s", directory, wg_error_text(directory_fd));
        return EXIT_FAILURE;
    }

    WG_CLEANUP(free_trace) struct wg_trace *trace = record(invocation, &gpus);
    if (!trace)
        return EXIT_FAILURE;

    if (wg_trace_save(trace, directory_fd, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "the capture in %s is incomplete: %s", directory, problem.text);
        return EXIT_FAILURE;
    }
    wg_log(WG_LOG_INFO,
           "captured %zu GPU%s; see what it shows with: wavegauge dump --path.rootfs=%s", gpus,
           gpus == 1 ? "" : "s", directory);
    return EXIT_SUCCESS;
}

const struct wg_command wg_capture_command = { .reach = WG_RUNS_COLLECTORS, .run = run };
