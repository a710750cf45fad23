/* The command `top`: its flags, and the loop that waits for keys and snapshots. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cli/clients/commands.h"
#include "cli/clients/top/paint.h"
#include "cli/clients/top/view.h"
#include "cli/usage/command_line.h"
#include "wavegauge/text.h"

static struct settings {
    struct wg_top_source_options source;
    const char *filter;
} settings = { .source.interval_ns = WG_SECOND };

static bool set_filter(void *field, const char *value)
{
    *(const char **)field = value;
    return strlen(value) < WG_TOP_FILTER_SIZE;
}

static bool set_registers(void *field, const char *value)
{
    static const char *const words[] = { "off", "safe", "all" };

    *(const char **)field = value;
    return wg_flag_find_word(value, words, WG_ARRAY_LEN(words)) >= 0;
}

static const struct wg_flag flags[] = {
    {
        .name = "--once",
        .help = "print plain text and exit, as into a pipe",
        .set = wg_flag_set_switch,
        .field = offsetof(struct settings, source.once),
    },
    {
        .name = "--interval",
        .help = "how often to refresh (1s)",
        WG_TAKES_PERIOD,
        .field = offsetof(struct settings, source.interval_ns),
    },
    {
        .name = "--filter",
        .value = "TEXT",
        .help = "only this job, user, command, pid, GPU or state",
        .expected = "at most 127 bytes of text",
        .set = set_filter,
        .field = offsetof(struct settings, filter),
    },
    {
        .name = "--path.rootfs",
        .help = "ask no daemon, and sample the node below DIR",
        WG_TAKES_DIRECTORY,
        .field = offsetof(struct settings, source.root),
    },
    {
        .name = "--registers",
        .value = "off|safe|all",
        .help = "ask no daemon, and read these registers (safe)",
        .expected = "off, safe or all",
        .set = set_registers,
        .field = offsetof(struct settings, source.registers),
    },
    { 0 },
};

/* Takes over `document`. If it is NULL the old snapshot goes all the same, because its values would
 * pass for present ones. The view must be rebuilt afterwards. */
static void replace_snapshot(struct wg_top_view *view, const struct wg_top_source *source,
                             json_t *document)
{
    view->address = source->client ? wg_client_address(source->client) : NULL;
    wg_top_snapshot_clear(&view->snapshot);
    if (!document)
        return;
    if (wg_top_snapshot_set(&view->snapshot, document, source->is_users_own) < 0) {
        wg_problem_set(&view->problem, "out of memory");
        return;
    }

    view->last_snapshot_seconds = view->snapshot.seconds;
    wg_top_record(&view->recording, &view->snapshot, wg_seconds(source->options.interval_ns) + 2);
    wg_top_rates_update(&view->rates, &view->snapshot,
                        wg_top_source_is_this_machine(source, document));
}

/* Asks about the selected GPU, unless that is the one in `fetched`. Returns whether it asked. */
static bool fetch_history(struct wg_top_source *source, struct wg_top_view *view,
                          char fetched[WG_PCI_SIZE])
{
    const struct wg_row *row = wg_top_view_selection(view);
    char wanted[WG_PCI_SIZE];

    wg_text_copy(wanted, sizeof(wanted), wg_json_text(row ? row->subject : NULL, "gpu", ""));
    if (!source->client || !wanted[0] || strcmp(wanted, fetched) == 0)
        return false;

    wg_text_copy(fetched, WG_PCI_SIZE, wanted);
    json_t *history = wg_top_source_history(source, wanted);
    json_decref(view->history);
    view->history = history;
    return true;
}

/* Returns whether any key was pressed. */
static bool take_keys(struct wg_top_view *view)
{
    bool any = false;

    for (int key; !view->quit && (key = getch()) != ERR; any = true)
        wg_top_press(view, key);
    if (view->needs_rebuild)
        wg_top_view_rebuild(view, wg_top_room_for_gpus());

    /* A terminal that has hung up is no longer one. */
    view->quit |= !isatty(STDIN_FILENO);
    return any;
}

static bool while_waiting(void *context)
{
    struct wg_top_view *view = context;

    if (take_keys(view))
        wg_top_draw(view);
    return !view->quit;
}

/* Waits for a key, a snapshot or the kernels, and takes in what came. Returns whether the snapshot
 * has changed. */
static bool await_news(struct wg_top_source *source, struct wg_top_view *view)
{
    enum {
        KEYS,
        SAMPLER,
        INSPECT
    };
    struct pollfd fds[] = {
        [KEYS] = { STDIN_FILENO, POLLIN },
        [SAMPLER] = { wg_top_child_fd(&source->sampler), POLLIN },
        [INSPECT] = { wg_top_child_fd(&view->kernels.inspect), POLLIN },
    };
    json_t *document = NULL;

    /* A change of the terminal's size interrupts the wait, and ncurses reports it as a key. */
    bool is_interrupted = poll(fds, WG_ARRAY_LEN(fds), wg_top_source_timeout_ms(source)) < 0;
    if (fds[INSPECT].revents)
        wg_top_kernels_read(&view->kernels);
    if (is_interrupted || fds[KEYS].revents)
        take_keys(view);
    if (is_interrupted || view->quit ||
        wg_top_source_next(source, fds[SAMPLER].revents, &document, &view->problem) == 0)
        return false;

    replace_snapshot(view, source, document);
    wg_top_view_rebuild(view, wg_top_room_for_gpus());
    return true;
}

static void watch(struct wg_top_source *source, struct wg_top_view *view)
{
    char history_gpu[WG_PCI_SIZE] = "";

    if (source->client)
        wg_client_while_waiting(source->client, while_waiting, view);
    wg_top_view_rebuild(view, wg_top_room_for_gpus());
    while (!view->quit) {
        wg_top_draw(view);
        if (fetch_history(source, view, history_gpu))
            wg_top_draw(view);

        bool is_new = !view->quit && await_news(source, view);
        if (is_new)
            history_gpu[0] = '\0';
        if (view->mode != WG_TOP_KERNELS)
            wg_top_kernels_choose(&view->kernels, 0);
        else if (view->snapshot.document && (is_new || view->kernels.text.size == 0))
            wg_top_kernels_start(&view->kernels, source, view->snapshot.document);
    }
}

static int print_once(struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    wg_top_view_rebuild(view, SIZE_MAX);
    wg_top_view_write(view, &text);
    text.failed |= !view->snapshot.document;
    return wg_print_text(&text);
}

static int show(struct wg_top_source *source, struct wg_top_view *view)
{
    if (source->options.once)
        return print_once(view);

    SCREEN *screen = wg_paint_open();
    if (!screen) {
        wg_log(WG_LOG_WARN, "TERM names no terminal that can be drawn on; printing once instead");
        return print_once(view);
    }
    watch(source, view);
    wg_paint_close(screen);
    return EXIT_SUCCESS;
}

/* Returns the name of a flag that asks for a daemon, or NULL. */
static const char *daemon_flag(const struct wg_client_options *daemon)
{
    return daemon->url           ? "--url"
           : daemon->scenario    ? "--demo"
           : daemon->config_file ? "--http.config.file"
                                 : NULL;
}

static int run(const struct wg_client_options *daemon, const char *argument)
{
    /* The view is never freed. On a crowded node that would add a tenth to the time of --once. */
    static struct wg_top_view view;
    WG_CLEANUP(wg_top_source_close) struct wg_top_source source = { .options = settings.source };
    json_t *document = NULL;

    (void)argument;
    if ((source.options.root || source.options.registers) && daemon_flag(daemon)) {
        wg_problem_set(&view.problem, "%s and %s exclude each other", daemon_flag(daemon),
                       source.options.root ? "--path.rootfs" : "--registers");
        return wg_command_line_refuse(wg_usage_named("top"), &view.problem);
    }

    source.options.daemon = daemon;
    source.options.once |= !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
    if (wg_top_source_open(&source, &document, &view.problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", view.problem.text);
        return EXIT_FAILURE;
    }

    /* Processes are sorted by their memory, as in nvtop. That also keeps the rows still. */
    wg_top_view_init(&view, settings.filter);
    replace_snapshot(&view, &source, document);
    view.processes.sort_column = wg_top_memory_column(&view.snapshot);

    return show(&source, &view);
}

const struct wg_client_command wg_top_command = { flags, &settings, run };
