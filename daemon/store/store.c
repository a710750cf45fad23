#include "daemon/store/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "daemon/store/incidents.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* The rest of 64 MiB is for the journal, and for the write that comes before the oldest go. */
#define MOST_BYTES ((size_t)52 << 20)
#define MOST_UNSAVED_BYTES ((size_t)4 << 20)

/* The load may take this long, and a store that failed is tried again this often. */
#define PATIENCE_NS (10 * WG_SECOND)

/* A write may take this many times longer, because a job's checkpoint can keep a disk busy. */
#define WRITE_PATIENCE_FACTOR 6
#define STOP_PATIENCE_S 2
#define UNCLAIMED_SEARCH_NS (1500 * WG_MILLISECOND)

struct search {
    enum {
        SEARCH_NONE,
        SEARCH_ASKED,
        SEARCH_ANSWERED
    } state;
    char name[512], kind[16], gpu[WG_PCI_SIZE];
    bool has_viewer;
    struct wg_viewer viewer;
    struct wg_list found;
    uint64_t answered_ns;
};

/* What the thread has read from the disk at the start. */
struct loaded {
    json_t *boards;
    struct wg_list reports;
    bool has_older_reports;
};

struct changes {
    json_t *boards;
    struct wg_list reports;
};

struct wg_store {
    /* These belong to the caller's thread. */
    struct wg_boards boards;
    struct wg_list recent;
    bool has_thread, is_loading, has_older_reports;
    struct wg_problem problem;
    pthread_t thread;

    /* These belong to the store's thread, and what is set before its start may be read by both. */
    struct wg_database database;
    pid_t wait_for;
    uint64_t patience_ns;
    bool has_loaded, is_checked;

    /* The lock guards the rest. It is never held during a call to the disk. */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct changes unsaved;
    struct loaded loaded;
    struct search search;
    struct wg_problem disk_problem;
    uint64_t busy_since_ns; /* It is 0 while the thread sleeps. */
    bool has_tried, can_search, wants_all_boards, stopping;
};

static uint64_t now_ns(void)
{
    return wg_clock_ns(CLOCK_MONOTONIC);
}

/* Moves all of `newer` to the end of `older`, and leaves the result in `newer`. */
static void put_before(struct wg_list *older, struct wg_list *newer)
{
    for (size_t i = 0; i < newer->count; i++)
        if (!wg_list_append(older, newer->items[i]))
            free(newer->items[i]);
    wg_list_free(newer, NULL);
    *newer = *older;
    *older = (struct wg_list){ 0 };
}

static bool has_changes(const struct changes *changes)
{
    return json_object_size(changes->boards) > 0 || changes->reports.count > 0;
}

static void release_changes(struct changes *changes)
{
    json_decref(WG_STEAL(changes->boards));
    wg_list_free(&changes->reports, free);
}

/* Whatever can be read of a damaged file is handed over too, so its boards reach the new one. */
static int load(struct wg_store *store)
{
    const struct wg_report_filter all = { 0 };
    struct wg_database *database = &store->database;
    struct loaded loaded = { json_object() };

    int r = wg_database_read_boards(database, loaded.boards);
    if (r == 0)
        r = wg_database_read_reports(database, &all, &loaded.reports);
    loaded.has_older_reports = r > 0;

    if (r < 0 && r != -EUCLEAN) {
        json_decref(loaded.boards);
        wg_list_free(&loaded.reports, free);
        wg_database_close(database);
        return r;
    }

    store->has_loaded = true;
    pthread_mutex_lock(&store->lock);
    store->loaded = loaded;
    /* The stored boards take the place of those in memory, whose numbers mean nothing on disk. */
    json_object_clear(store->unsaved.boards);
    pthread_mutex_unlock(&store->lock);
    return WG_MIN(r, 0);
}

/* A write that fails is put back, to be tried again. */
static int save(struct wg_store *store)
{
    pthread_mutex_lock(&store->lock);
    WG_CLEANUP(release_changes) struct changes changes = store->unsaved;
    store->unsaved = (struct changes){ 0 };
    pthread_mutex_unlock(&store->lock);

    int r = wg_database_write(&store->database, changes.boards, &changes.reports);
    if (r == 0)
        return 0;

    pthread_mutex_lock(&store->lock);
    json_object_update(changes.boards, store->unsaved.boards);
    if (changes.boards) {
        json_decref(store->unsaved.boards);
        store->unsaved.boards = WG_STEAL(changes.boards);
    }
    put_before(&changes.reports, &store->unsaved.reports);
    pthread_mutex_unlock(&store->lock);
    return r;
}

/* The first write shows at once whether the file is read-only. */
static int reopen(struct wg_store *store)
{
    wg_database_close(&store->database);

    int r = wg_database_open(&store->database);
    if (r == 0 && !store->has_loaded)
        r = load(store);
    if (r == 0 && !store->is_checked)
        r = wg_database_check(&store->database);
    store->is_checked |= r == 0;

    pthread_mutex_lock(&store->lock);
    store->wants_all_boards |= store->database.is_new;
    pthread_mutex_unlock(&store->lock);
    return r < 0 ? r : save(store);
}

/* The caller's thread leaves a search alone until it has been answered. */
static int answer_search(struct wg_store *store)
{
    struct search *search = &store->search;
    const struct wg_report_filter filter = {
        .gpu = search->gpu[0] ? search->gpu : NULL,
        .kind = search->kind[0] ? search->kind : NULL,
        .name = search->name,
        .viewer = search->has_viewer ? &search->viewer : NULL,
    };
    int r = store->database.connection
                ? wg_database_read_reports(&store->database, &filter, &search->found)
                : 0;

    pthread_mutex_lock(&store->lock);
    search->state = SEARCH_ANSWERED;
    search->answered_ns = now_ns();
    pthread_mutex_unlock(&store->lock);
    return WG_MIN(r, 0);
}

/* Returns what the disk's state is after this turn, given what it was before. */
static int take_turn(struct wg_store *store, int state, bool retries, bool saves, bool searches)
{
    struct wg_database *database = &store->database;
    int r = state;

    /* A second damaged file waits until the operator has removed the first. */
    if (retries && !(state == -EEXIST && wg_database_has_set_aside(database)))
        r = reopen(store);
    else if (saves)
        r = save(store);
    if (searches)
        r = answer_search(store) ?: r;
    if (r != -EUCLEAN)
        return r;

    struct wg_problem damage = database->problem;
    store->is_checked = false;
    r = wg_database_set_aside(database);
    if (r < 0)
        return r;
    wg_log(WG_LOG_ERROR, "%s; it has been set aside", damage.text);
    return reopen(store);
}

static void *run(void *argument)
{
    struct wg_store *store = argument;
    uint64_t retry_ns = 0;
    int state = -ENOTCONN;

    if (store->wait_for > 0)
        waitpid(store->wait_for, NULL, 0);

    pthread_mutex_lock(&store->lock);
    for (;;) {
        bool is_due = store->disk_problem.text[0] ? now_ns() >= retry_ns : !store->has_tried;
        bool saves = state == 0 && has_changes(&store->unsaved);
        bool searches = store->search.state == SEARCH_ASKED;

        if (!is_due && !saves && !searches) {
            const struct timespec until = wg_timespec(retry_ns);

            store->busy_since_ns = 0;
            if (store->stopping)
                break;
            if (store->disk_problem.text[0])
                pthread_cond_timedwait(&store->wake, &store->lock, &until);
            else
                pthread_cond_wait(&store->wake, &store->lock);
            continue;
        }

        store->busy_since_ns = store->has_tried ? now_ns() : store->busy_since_ns;
        pthread_mutex_unlock(&store->lock);
        state = take_turn(store, state, is_due && state < 0, saves, searches);
        struct wg_problem problem = { "" };
        if (state < 0)
            problem = store->database.problem;
        else if (wg_database_has_set_aside(&store->database))
            wg_problem_set(&problem, "a damaged store was set aside as %s/%s" WG_SET_ASIDE_SUFFIX,
                           store->database.directory, store->database.name);
        pthread_mutex_lock(&store->lock);

        store->disk_problem = problem;
        store->can_search = store->database.connection != NULL;
        store->has_tried = true;
        if (is_due || saves)
            retry_ns = now_ns() + store->patience_ns;
    }
    pthread_mutex_unlock(&store->lock);

    wg_database_close(&store->database);
    return NULL;
}

int wg_store_new(struct wg_store **ret)
{
    *ret = calloc(1, sizeof(**ret));
    return *ret ? 0 : -ENOMEM;
}

int wg_store_open(struct wg_store *store, const struct wg_store_options *options)
{
    struct wg_database *database = &store->database;
    pthread_condattr_t monotonic;

    if (!wg_text_copy(database->directory, sizeof(database->directory), options->directory))
        return -ENAMETOOLONG;
    database->name = options->name;
    database->machine = options->machine;
    database->most_bytes = options->most_bytes ?: MOST_BYTES;
    store->patience_ns = options->patience_ns ?: PATIENCE_NS;
    store->wait_for = options->wait_for;
    store->busy_since_ns = now_ns();

    pthread_mutex_init(&store->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&store->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);

    int r = -pthread_create(&store->thread, NULL, run, store);
    store->has_thread = store->is_loading = r == 0;
    return r;
}

static bool stop_thread(struct wg_store *store)
{
    struct timespec until;

    wg_store_update(store);
    pthread_mutex_lock(&store->lock);
    store->stopping = true;
    pthread_cond_signal(&store->wake);
    pthread_mutex_unlock(&store->lock);

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += STOP_PATIENCE_S;
    return pthread_timedjoin_np(store->thread, NULL, &until) == 0;
}

void wg_store_free(struct wg_store *store)
{
    if (!store)
        return;
    if (store->has_thread && !stop_thread(store)) {
        wg_log(WG_LOG_WARN, "the disk of %s does not answer, so the latest changes may be lost",
               store->database.directory);
        pthread_detach(store->thread);
        return;
    }

    release_changes(&store->unsaved);
    json_decref(store->loaded.boards);
    wg_list_free(&store->loaded.reports, free);
    wg_list_free(&store->search.found, free);
    wg_list_free(&store->recent, free);
    wg_boards_release(&store->boards);
    free(store);
}

static void trim_recent(struct wg_store *store)
{
    store->has_older_reports |=
        wg_stored_reports_trim(&store->recent, WG_RECENT_REPORTS, WG_RECENT_REPORT_BYTES);
}

/* The caller holds the lock. */
static bool is_hung(const struct wg_store *store)
{
    return store->busy_since_ns != 0 &&
           now_ns() - store->busy_since_ns >
               store->patience_ns * (store->has_tried ? WRITE_PATIENCE_FACTOR : 1);
}

void wg_store_update(struct wg_store *store)
{
    if (!store->has_thread) {
        wg_boards_take_changes(&store->boards, false, &store->unsaved.boards);
        json_decref(WG_STEAL(store->unsaved.boards));
        return;
    }

    pthread_mutex_lock(&store->lock);
    if (store->loaded.boards) {
        wg_boards_load(&store->boards, store->loaded.boards);
        json_decref(WG_STEAL(store->loaded.boards));
        put_before(&store->loaded.reports, &store->recent);
        store->has_older_reports |= store->loaded.has_older_reports;
        trim_recent(store);
    }
    if (wg_boards_take_changes(&store->boards, store->wants_all_boards, &store->unsaved.boards))
        pthread_cond_signal(&store->wake);
    store->wants_all_boards = false;

    bool hung = is_hung(store);
    store->is_loading = !store->has_tried && !hung;
    if (hung)
        wg_problem_set(&store->problem, "the disk of %s does not answer",
                       store->database.directory);
    else
        wg_text_copy(store->problem.text, sizeof(store->problem.text), store->disk_problem.text);
    pthread_mutex_unlock(&store->lock);
    wg_text_clean_line(store->problem.text);
}

bool wg_store_is_loading(const struct wg_store *store)
{
    return store->is_loading;
}

const char *wg_store_problem(const struct wg_store *store)
{
    return store->problem.text[0] ? store->problem.text : NULL;
}

bool wg_store_has_disk(const struct wg_store *store)
{
    return store->has_thread;
}

struct wg_boards *wg_store_boards(struct wg_store *store)
{
    return &store->boards;
}

int wg_store_clear(struct wg_store *store, const char *name, double now)
{
    int r = -ENOENT;

    if (store->is_loading)
        return -EAGAIN;
    WG_EACH(struct wg_stored_board *, board, &store->boards.list) {
        if (wg_stored_board_is_called(board, name)) {
            wg_incidents_clear(board, now);
            r = 0;
        }
    }
    if (r == 0)
        wg_log(WG_LOG_INFO, "root has cleared the board %s", name);
    wg_store_update(store);
    return r;
}

void wg_store_add_report(struct wg_store *store, struct wg_stored_report *report)
{
    struct wg_stored_report *copy = store->has_thread ? wg_stored_report_copy(report) : NULL;

    if (!wg_list_append(&store->recent, report))
        free(report);
    trim_recent(store);
    if (!copy)
        return;

    pthread_mutex_lock(&store->lock);
    if (!wg_list_append(&store->unsaved.reports, copy))
        free(copy);
    wg_stored_reports_trim(&store->unsaved.reports, SIZE_MAX, MOST_UNSAVED_BYTES);
    pthread_cond_signal(&store->wake);
    pthread_mutex_unlock(&store->lock);
}

const struct wg_list *wg_store_recent_reports(const struct wg_store *store)
{
    return &store->recent;
}

static bool is_same_search(const struct search *a, const struct search *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->kind, b->kind) == 0 &&
           strcmp(a->gpu, b->gpu) == 0 && a->has_viewer == b->has_viewer &&
           a->viewer.uid == b->viewer.uid;
}

/* One search runs at a time. An answer that nobody fetches soon gives way to the next question. */
int wg_store_search(struct wg_store *store, const struct wg_report_filter *filter,
                    struct wg_list *ret)
{
    struct search *search = &store->search;
    struct search wanted = {
        SEARCH_ASKED,
        .has_viewer = filter->viewer != NULL,
        .viewer = filter->viewer ? *filter->viewer : (struct wg_viewer){ 0 },
    };
    int r = -EAGAIN;

    if (!store->has_thread || !store->has_older_reports ||
        !wg_text_copy(wanted.name, sizeof(wanted.name), filter->name) ||
        !wg_text_copy(wanted.kind, sizeof(wanted.kind), filter->kind ?: "") ||
        !wg_text_copy(wanted.gpu, sizeof(wanted.gpu), filter->gpu ?: ""))
        return 0;

    pthread_mutex_lock(&store->lock);
    if (search->state == SEARCH_ANSWERED && now_ns() - search->answered_ns > UNCLAIMED_SEARCH_NS) {
        wg_list_free(&search->found, free);
        search->state = SEARCH_NONE;
    }

    if (search->state == SEARCH_ANSWERED && is_same_search(search, &wanted)) {
        *ret = search->found;
        *search = (struct search){ SEARCH_NONE };
        r = 0;
    } else if (!store->can_search || is_hung(store)) {
        r = 0;
    } else if (search->state == SEARCH_NONE) {
        *search = wanted;
        pthread_cond_signal(&store->wake);
    }
    pthread_mutex_unlock(&store->lock);
    return r;
}
