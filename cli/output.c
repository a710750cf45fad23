#include "cli/output.h"

#include <errno.h>

#include "cli/usage/command_line.h"
#include "wavegauge/text.h"

int wg_command_print(const struct wg_buffer *text)
{
    if (text->failed) {
        wg_log(WG_LOG_ERROR, "cannot prepare the output: %s", wg_error_text(-ENOMEM));
        return EXIT_FAILURE;
    }
    fwrite(text->data, 1, text->size, stdout);
    return wg_finish_output();
}
