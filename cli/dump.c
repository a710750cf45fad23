#include "cli/output.h"
#include "daemon/export/api.h"
#include "daemon/export/exposition.h"

int wg_dump_run(const struct wg_invocation *invocation)
{
    struct wg_one_shot *one_shot = wg_command_one_shot(invocation->io, invocation->config);
    if (!one_shot)
        return EXIT_FAILURE;

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const struct wg_model *model = wg_one_shot_model(one_shot);
    int error = invocation->json ? wg_api_write(model, WG_API_SNAPSHOT, NULL, &text)
                                 : wg_exposition_write(model, WG_EXPOSITION_TEXT, &text);

    wg_one_shot_free(one_shot);
    text.failed |= error < 0;
    return wg_command_print(&text);
}
