#include "cli/output.h"
#include "daemon/export/api.h"
#include "daemon/export/exposition.h"

int wg_dump_run(const struct wg_invocation *invocation)
{
    struct wg_survey *survey = wg_command_survey(invocation->io, invocation->config);
    if (!survey)
        return EXIT_FAILURE;

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const struct wg_model *model = wg_survey_model(survey);
    int error = invocation->json ? wg_api_write(model, WG_API_SNAPSHOT, NULL, &text)
                                 : wg_exposition_write(model, WG_EXPOSITION_TEXT, &text);

    wg_survey_free(survey);
    text.failed |= error < 0;
    return wg_command_print(&text);
}
