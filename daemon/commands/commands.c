#include "daemon/commands/commands.h"

#include "daemon/commands/output.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

const struct wg_command wg_commands[] = {
    {
        .name = "dump",
        .summary = "run every collector once, print, exit",
        .has_format = true,
        .run = wg_dump_run,
    },
    { 0 },
};

int wg_root_open(const char *root, struct wg_io **ret)
{
    int error = wg_io_live_new(root, ret);
    if (error < 0)
        wg_log(WG_LOG_ERROR, "cannot use --path.rootfs %s: %s", root, wg_error_text(error));
    return error;
}
