#include "daemon/store/incidents.h"

#include "wavegauge/json_read.h"

#define WINDOW_SECONDS (WG_INCIDENT_WINDOW_DAYS * 86400.0)
#define MOST_INCIDENTS 200
#define MOST_LOGS_OF_A_FINDING 8

/* A finding that still holds would be recorded again at once, so the newest incidents always stay.
 * A GPU cannot have this many warnings at a time. */
#define PROTECTED_INCIDENTS 32

/* Incidents of several boards that begin this close together have one cause. */
#define TOGETHER_SECONDS 60

/* The probe and the kernel log may date one reset this far apart. */
#define SAME_RESET_SECONDS 10

static json_t *incidents_of(const struct wg_stored_board *board)
{
    return json_object_get(board->json, "incidents");
}

static double start_of(const json_t *incident)
{
    return wg_json_number(incident, "start_timestamp_seconds");
}

static bool began_together(const json_t *a, const json_t *b)
{
    return wg_json_is(a, "finding", wg_json_text(b, "finding", "")) &&
           wg_json_is(a, "boot_id", wg_json_text(b, "boot_id", "")) &&
           fabs(start_of(a) - start_of(b)) <= TOGETHER_SECONDS;
}

json_t *wg_incident_latest(const struct wg_stored_board *board, const char *finding,
                           const char *boot_id)
{
    for (size_t i = json_array_size(incidents_of(board)); i-- > 0;) {
        json_t *incident = json_array_get(incidents_of(board), i);

        if (wg_json_is(incident, "finding", finding) && wg_json_is(incident, "boot_id", boot_id))
            return incident;
    }
    return NULL;
}

/* Either clock will do, because setting the wall clock moves only one of them. */
json_t *wg_incident_of_reset(const struct wg_stored_board *board, const char *boot_id, double start,
                             double uptime_seconds)
{
    WG_EACH_JSON(incident, incidents_of(board))
        if (wg_json_is(incident, "finding", WG_RESET_FINDING) &&
            wg_json_is(incident, "boot_id", boot_id) &&
            fmin(fabs(start_of(incident) - start), fabs(wg_json_number(incident, "uptime_seconds") -
                                                        uptime_seconds)) < SAME_RESET_SECONDS)
            return incident;
    return NULL;
}

bool wg_incident_is_open(const json_t *incident, const char *boot_id)
{
    return json_is_null(json_object_get(incident, "end_timestamp_seconds")) &&
           wg_json_is(incident, "boot_id", boot_id);
}

void wg_incident_set(struct wg_stored_board *board, json_t *incident, const char *key,
                     json_t *value)
{
    if (json_equal(json_object_get(incident, key), value))
        json_decref(value);
    else
        board->changed |= json_object_set_new(incident, key, value) == 0;
}

/* One fault raises several findings. They share a number until the board is seen to be well. */
static void number_fault(const struct wg_stored_board *board, json_t *incident)
{
    double highest = 0;

    WG_EACH_JSON(other, incidents_of(board)) {
        if (wg_json_is(other, "level", "critical") &&
            wg_incident_is_open(other, wg_json_text(incident, "boot_id", ""))) {
            json_object_set(incident, "fault", json_object_get(other, "fault"));
            json_object_set(incident, "cleared", json_object_get(other, "cleared"));
            return;
        }
        highest = fmax(highest, wg_json_number(other, "fault"));
    }
    json_object_set_new(incident, "fault", json_integer((json_int_t)fmin(highest + 1, INT32_MAX)));
}

/* Takes the blame off each other board that has had the same at that time. */
static bool excuse_companions(struct wg_boards *boards, const struct wg_stored_board *board,
                              const json_t *incident)
{
    bool any = false;

    WG_EACH(struct wg_stored_board *, companion, &boards->list) {
        WG_EACH_JSON(other, incidents_of(companion)) {
            if (companion != board && began_together(other, incident)) {
                wg_incident_set(companion, other, "own_fault", json_false());
                any = true;
            }
        }
    }
    return any;
}

/* A warning that comes and goes all day must not push a fault out. */
static void make_room(json_t *incidents, const char *finding)
{
    size_t logs = 0, oldest_warning = 0;

    for (size_t i = json_array_size(incidents); i-- > 0;) {
        json_t *incident = json_array_get(incidents, i);

        if (wg_json_is(incident, "finding", finding) && ++logs >= MOST_LOGS_OF_A_FINDING)
            json_array_clear(json_object_get(incident, "log"));
        if (!wg_json_is(incident, "level", "critical") && i < MOST_INCIDENTS - PROTECTED_INCIDENTS)
            oldest_warning = i;
    }
    if (json_array_size(incidents) >= MOST_INCIDENTS)
        json_array_remove(incidents, oldest_warning);
}

json_t *wg_incident_add(struct wg_boards *boards, struct wg_stored_board *board, json_t *incident,
                        enum wg_blame blame)
{
    json_auto_t *defaults = json_pack("{sn sn sb sb s{} s[]}", "end_timestamp_seconds", "fault",
                                      "own_fault", false, "cleared", false, "counts", "log");

    if (json_object_update_missing(incident, defaults) < 0) {
        json_decref(incident);
        return NULL;
    }
    if (wg_json_is(incident, "level", "critical")) {
        bool is_shared = blame == WG_BLAME_IF_ALONE && excuse_companions(boards, board, incident);

        number_fault(board, incident);
        json_object_set_new(incident, "own_fault",
                            json_boolean(blame != WG_BLAME_NONE && !is_shared));
    }

    make_room(incidents_of(board), wg_json_text(incident, "finding", ""));
    board->changed = true;
    return json_array_append_new(incidents_of(board), incident) == 0 ? incident : NULL;
}

void wg_incidents_clear(struct wg_stored_board *board, double now)
{
    WG_EACH_JSON(incident, incidents_of(board))
        json_object_set_new(incident, "cleared", json_true());
    json_object_set_new(board->json, "cleared_timestamp_seconds", json_real(now));
    board->changed = true;
}

/* One that lies ahead counts too, because then the clock has been set back. */
static bool is_recent(const json_t *incident, const char *finding, double now)
{
    return wg_json_is(incident, "finding", finding) && now - start_of(incident) <= WINDOW_SECONDS;
}

unsigned wg_incidents_count(const struct wg_stored_board *board, const char *finding, double now)
{
    unsigned count = 0;

    WG_EACH_JSON(incident, incidents_of(board))
        count += is_recent(incident, finding, now);
    return count;
}

unsigned wg_incidents_count_faults(const struct wg_stored_board *board)
{
    double starts[MOST_INCIDENTS], last_fault = NAN;
    unsigned faults = 0, most = 0;

    WG_EACH_JSON(incident, incidents_of(board)) {
        if (!wg_json_is_true(incident, "own_fault") || wg_json_is_true(incident, "cleared") ||
            wg_json_number(incident, "fault") == last_fault || faults == MOST_INCIDENTS)
            continue;
        last_fault = wg_json_number(incident, "fault");
        starts[faults++] = start_of(incident);

        unsigned near = 0;
        for (unsigned earlier = 0; earlier < faults; earlier++)
            near += fabs(start_of(incident) - starts[earlier]) <= WINDOW_SECONDS;
        most = WG_MAX(most, near);
    }
    return most;
}

static bool share_a_workload(const json_t *a, const json_t *b)
{
    WG_EACH_JSON(first, json_object_get(a, "workloads"))
        WG_EACH_JSON(second, json_object_get(b, "workloads"))
            if (json_equal(first, second))
                return true;
    return false;
}

/* Whether a reset of another board explains this one. A hive is reset as a whole, and then only the
 * GPU that asked for it is in doubt. A job that resets GPU after GPU is itself at fault. */
static bool is_explained_by(const json_t *reset, const struct wg_stored_board *other_board)
{
    WG_EACH_JSON(other, incidents_of(other_board)) {
        if (!wg_json_is(other, "finding", WG_RESET_FINDING))
            continue;

        bool is_together = began_together(reset, other);
        bool only_followed = is_together && !wg_json_is_true(other, "is_origin");
        if ((is_together && !wg_json_is_true(reset, "is_origin")) ||
            (!only_followed && share_a_workload(reset, other)))
            return true;
    }
    return false;
}

unsigned wg_incidents_count_resets(const struct wg_boards *boards,
                                   const struct wg_stored_board *board, double now)
{
    const json_t *counted[MOST_INCIDENTS];
    unsigned count = 0;

    WG_EACH_JSON(reset, incidents_of(board)) {
        bool counts = is_recent(reset, WG_RESET_FINDING, now) &&
                      !wg_json_is_true(reset, "cleared") && !wg_json_is_true(reset, "by_root") &&
                      count < MOST_INCIDENTS;

        for (unsigned earlier = 0; counts && earlier < count; earlier++)
            counts = !share_a_workload(reset, counted[earlier]);
        for (size_t at = 0; counts && at < boards->list.count; at++)
            counts =
                boards->list.items[at] == board || !is_explained_by(reset, boards->list.items[at]);
        if (counts)
            counted[count++] = reset;
    }
    return count;
}
