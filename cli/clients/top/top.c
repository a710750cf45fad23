#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "cli/clients/commands.h"
#include "cli/clients/top/paint.h"
#include "cli/clients/top/screen.h"
#include "cli/usage/command_line.h"
#include "wavegauge/text.h"

static struct settings {
    bool once;
    uint64_t interval_ns;
} settings = { .interval_ns = WG_SECOND };

static const struct wg_flag flags[] = {
    {
        .name = "--once",
        .help = "print plain text and exit, as into a pipe",
        .set = wg_flag_set_switch,
        .field = offsetof(struct settings, once),
    },
    {
        .name = "--interval",
        .value = "DURATION",
        .help = "how often to ask (1s)",
        .expected = WG_A_PERIOD,
        .set = wg_flag_set_period,
        .field = offsetof(struct settings, interval_ns),
    },
    { 0 },
};

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * WG_SECOND + (uint64_t)now.tv_nsec;
}

/* What the daemon said before goes in any case: old values would pass for present ones. The view
 * must be rebuilt afterwards. */
static int fetch_snapshot(struct wg_client *client, struct wg_top_view *view)
{
    json_auto_t *snapshot = NULL;
    struct wg_problem problem;

    int r = wg_client_get(client, "/api/v1/snapshot", NULL, &snapshot, &problem);
    if (r == 0 && !(wg_node_verdict_read(snapshot, &view->verdict) &&
                    json_is_array(json_object_get(snapshot, "gpus"))))
        r = wg_client_refuse_reply(client, &problem);

    json_decref(WG_STEAL(view->snapshot));
    view->address = wg_client_address(client);
    if (r < 0) {
        view->problem = problem;
        return r;
    }

    wg_top_drop_stale_values(snapshot);
    view->snapshot = WG_STEAL(snapshot);
    view->last_reply_seconds = wg_json_number(view->snapshot, "timestamp_seconds");
    wg_top_loads_add(&view->loads, view->snapshot, wg_seconds(settings.interval_ns) + 2);
    return 0;
}

/* Of the selected GPU, unless that is the one in `fetched`. Returns whether it asked. */
static bool fetch_history(struct wg_client *client, struct wg_top_view *view,
                          char fetched[WG_PCI_SIZE])
{
    const struct wg_row *row = wg_top_view_selection(view);
    char wanted[WG_PCI_SIZE];
    struct wg_problem unused; /* the next snapshot tells it */
    json_t *history = NULL;

    wg_text_copy(wanted, sizeof(wanted), wg_json_text(row ? row->subject : NULL, "gpu", ""));
    if (!wanted[0] || strcmp(wanted, fetched) == 0)
        return false;

    wg_text_copy(fetched, WG_PCI_SIZE, wanted);
    wg_client_get(client, "/api/v1/history", (const char *[]){ "gpu", wanted, NULL }, &history,
                  &unused);
    json_decref(view->history);
    view->history = history;
    return true;
}

/* Returns whether any key was pressed. */
static bool take_keys(struct wg_top_view *view, uint64_t wait_ns)
{
    bool any = false;

    timeout((int)((wait_ns + WG_MILLISECOND - 1) / WG_MILLISECOND));
    for (int key; !view->quit && (key = getch()) != ERR; any = true) {
        wg_top_press(view, key);
        timeout(0);
    }

    if (view->filter_is_ahead)
        wg_top_view_rebuild(view, wg_top_room_for_gpus());

    /* A terminal that has hung up is no longer one. */
    view->quit |= !isatty(STDIN_FILENO);
    return any;
}

static bool while_waiting(void *context)
{
    struct wg_top_view *view = context;

    if (take_keys(view, 0))
        wg_top_draw(view);
    return !view->quit;
}

static void watch(struct wg_client *client, struct wg_top_view *view)
{
    uint64_t due_ns = now_ns() + settings.interval_ns;
    char history_gpu[WG_PCI_SIZE] = "";

    wg_client_while_waiting(client, while_waiting, view);
    wg_top_view_rebuild(view, wg_top_room_for_gpus());
    while (!view->quit) {
        wg_top_draw(view);

        bool asked = fetch_history(client, view, history_gpu);
        uint64_t now = now_ns();
        take_keys(view, asked || now > due_ns ? 0 : due_ns - now);

        if (!view->quit && now_ns() >= due_ns) {
            due_ns = now_ns() + settings.interval_ns;
            fetch_snapshot(client, view);
            wg_top_view_rebuild(view, wg_top_room_for_gpus());
            history_gpu[0] = '\0';
        }
    }
}

static int print_once(struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    wg_top_view_rebuild(view, SIZE_MAX);
    wg_top_view_write(view, &text);
    if (text.failed || !view->snapshot) {
        wg_log(WG_LOG_ERROR, "cannot prepare the output: %s", wg_error_text(-ENOMEM));
        return EXIT_FAILURE;
    }
    fwrite(text.data, 1, text.size, stdout);
    return wg_finish_output();
}

static int show(struct wg_client *client, struct wg_top_view *view)
{
    if (settings.once || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return print_once(view);

    SCREEN *screen = wg_paint_open();
    if (!screen) {
        wg_log(WG_LOG_WARN, "TERM names no terminal that can be drawn on; printing once instead");
        return print_once(view);
    }
    watch(client, view);
    wg_paint_close(screen);
    return EXIT_SUCCESS;
}

static int run(const struct wg_client_options *daemon, const char *argument)
{
    static struct wg_top_view view;
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    int status = EXIT_FAILURE;

    (void)argument;
    wg_top_view_init(&view);
    if (wg_client_new(daemon, &client, &view.problem) < 0 || fetch_snapshot(client, &view) < 0)
        wg_log(WG_LOG_ERROR, "%s", view.problem.text);
    else
        status = show(client, &view);

    wg_top_view_free(&view);
    return status;
}

const struct wg_client_command wg_top_command = { flags, &settings, run };
