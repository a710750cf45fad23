#include "cli/output.h"

#include <errno.h>
#include <stdio.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

struct wg_survey *wg_command_survey(struct wg_io *io, const struct wg_config *config)
{
    struct wg_survey *survey = NULL;

    int error = wg_survey_take(io, config, &survey);
    if (error < 0)
        wg_log(WG_LOG_ERROR, "cannot run the collectors: %s", wg_error_text(error));
    return survey;
}

int wg_command_print(const struct wg_buffer *text)
{
    if (text->failed) {
        wg_log(WG_LOG_ERROR, "cannot prepare the output: %s", wg_error_text(-ENOMEM));
        return EXIT_FAILURE;
    }
    if (fwrite(text->data, 1, text->size, stdout) != text->size || fflush(stdout) != 0) {
        wg_log(WG_LOG_ERROR, "cannot write to standard output: %s", wg_error_text(-errno));
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
