#include "cli/output.h"

#include <errno.h>

#include "cli/usage/command_line.h"
#include "wavegauge/text.h"

struct wg_one_shot *wg_command_one_shot(struct wg_io *io, const struct wg_config *config)
{
    struct wg_one_shot *one_shot = NULL;

    int error = wg_one_shot_take(io, config, &one_shot);
    if (error < 0)
        wg_log(WG_LOG_ERROR, "cannot run the collectors: %s", wg_error_text(error));
    return one_shot;
}

int wg_command_print(const struct wg_buffer *text)
{
    if (text->failed) {
        wg_log(WG_LOG_ERROR, "cannot prepare the output: %s", wg_error_text(-ENOMEM));
        return EXIT_FAILURE;
    }
    fwrite(text->data, 1, text->size, stdout);
    return wg_finish_output();
}
