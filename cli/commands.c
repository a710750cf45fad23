#include "cli/commands.h"

#include "cli/output.h"
#include "hw/io/capture/capture.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

const struct wg_command wg_commands[] = {
    {
        .name = "dump",
        .summary = "run every collector once, print, exit",
        .has_format = true,
        .run = wg_dump_run,
    },
    {
        .name = "doctor",
        .summary = "say what works, and how to fix what does not",
        .run = wg_doctor_run,
    },
    {
        .name = "capture",
        .argument = "DIR",
        .summary = "save a scrubbed tree that --path.rootfs replays",
        .run = wg_capture_run,
    },
    {
        .name = "gaudi-memory",
        .argument = "GPU",
        .summary = "list a Gaudi's allocations and mappings; stalls its job",
        .run = wg_gaudi_memory_run,
    },
    { 0 },
};

int wg_root_open(const char *root, struct wg_io **ret)
{
    struct wg_capture_problem problem;
    struct wg_io *io;

    int error = wg_io_live_new(root, &io);
    if (error < 0) {
        wg_log(WG_LOG_ERROR, "cannot use --path.rootfs %s: %s", root, wg_error_text(error));
        return error;
    }

    error = wg_replay_attach(&io, root, &problem);
    if (error < 0) {
        wg_log(WG_LOG_ERROR, "cannot replay the capture in %s: %s", root, problem.text);
        wg_io_free(io);
        return error;
    }
    *ret = io;
    return 0;
}
