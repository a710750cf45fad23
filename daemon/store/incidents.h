/* Records what has happened to a board, and says whether that shows it to be failing again. An
 * incident is a JSON object that its board owns, and docs/history.md describes it. Times are
 * seconds since 1970. */
#pragma once

#include "daemon/store/boards.h"

#define WG_INCIDENT_WINDOW_DAYS 30
#define WG_RESET_FINDING "gpu_reset"

/* Whether a critical finding counts as a fault of the board. */
enum wg_blame {
    WG_BLAME_NONE,
    WG_BLAME_IF_ALONE, /* The same on another board at that time points to the node. */
    WG_BLAME_BOARD,
};

/* Returns the board's latest incident of this finding in this boot, or NULL. */
json_t *wg_incident_latest(const struct wg_stored_board *board, const char *finding,
                           const char *boot_id);

/* Returns the board's reset of this boot that began at about this time, or NULL. */
json_t *wg_incident_of_reset(const struct wg_stored_board *board, const char *boot_id, double start,
                             double uptime_seconds);

bool wg_incident_is_open(const json_t *incident, const char *boot_id);

/* Takes the incident over, and drops older ones to stay within the limits. It must have `finding`,
 * `level`, `boot_id` and `start_timestamp_seconds`. Returns it, or NULL if memory ran out. */
json_t *wg_incident_add(struct wg_boards *boards, struct wg_stored_board *board, json_t *incident,
                        enum wg_blame blame);

/* Takes the value over, and marks the board as changed if it is new. */
void wg_incident_set(struct wg_stored_board *board, json_t *incident, const char *key,
                     json_t *value);

/* From now on, what has happened so far is not held against the board. */
void wg_incidents_clear(struct wg_stored_board *board, double now);

/* Counts those of one finding that began within the window. */
unsigned wg_incidents_count(const struct wg_stored_board *board, const char *finding, double now);

/* Returns the most faults that the board has had within any one window since it was cleared. */
unsigned wg_incidents_count_faults(const struct wg_stored_board *board);

/* Counts the board's resets within the window for which no job is to blame. */
unsigned wg_incidents_count_resets(const struct wg_boards *boards,
                                   const struct wg_stored_board *board, double now);
