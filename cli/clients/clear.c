/* Tells the daemon that a person has seen to a board, so that its past no longer keeps it out. */
#include <ctype.h>
#include <errno.h>

#include "cli/clients/commands.h"
#include "cli/usage/command_line.h"
#include "wavegauge/buffer.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"

static int post(const struct wg_client_options *daemon, const char *name, json_t **ret,
                struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    WG_CLEANUP(wg_buffer_free) struct wg_buffer path = { 0 };

    wg_buffer_printf(&path, "/api/v1/boards/");
    for (const unsigned char *each = (const unsigned char *)name; *each; each++)
        wg_buffer_printf(&path, *each < 0x80 && isalnum(*each) ? "%c" : "%%%02X", *each);
    if (path.failed)
        return wg_problem_set(problem, "out of memory");

    if (wg_client_new(daemon, &client, problem) < 0 ||
        wg_client_post(client, path.data, ret, problem) < 0)
        return -EINVAL;
    return json_array_size(json_object_get(*ret, "boards")) > 0
               ? 0
               : wg_client_refuse_reply(client, problem);
}

static int run(const struct wg_client_options *daemon, const char *name)
{
    json_auto_t *reply = NULL;
    struct wg_problem problem;

    if (!name[0]) {
        wg_problem_set(&problem, "the GPU's address or serial number is empty");
        return wg_command_line_refuse(wg_usage_named("clear"), &problem);
    }
    if (post(daemon, name, &reply, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }

    WG_EACH_JSON(board, json_object_get(reply, "boards"))
        printf("Cleared %s, serial number %s. Its incidents stay in the history.\n",
               wg_json_text(board, "gpu", "a board that was replaced"),
               wg_json_text(board, "serial", "unknown"));
    if (wg_json_text(reply, "store_problem", NULL))
        wg_log(WG_LOG_WARN, "a restart may forget this: %s",
               wg_json_text(reply, "store_problem", ""));
    return wg_finish_output();
}

const struct wg_client_command wg_clear_command = { NULL, NULL, run };
