/* The store's SQLite file. docs/history.md describes its format. Every call may block on the disk,
 * so only the store's thread makes them.
 *
 * A call that fails describes why in `problem`. It returns -EUCLEAN if the file is damaged, and
 * another negative errno otherwise. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "daemon/store/stored_report.h"
#include "wavegauge/problem.h"

#define WG_SET_ASIDE_SUFFIX ".damaged"

/* Each is empty if it could not be read. */
struct wg_machine {
    char product_uuid[40], machine_id[40];
};

struct wg_database {
    /* The owner sets these. */
    char directory[PATH_MAX];
    const char *name;
    struct wg_machine machine;
    size_t most_bytes;

    struct sqlite3 *connection; /* It is NULL while the file is closed. */
    int directory_fd;           /* It holds the lock while the file is open. */
    bool is_new;                /* The last open made the file. */
    struct wg_problem problem;
};

/* Makes the file if there is none. It refuses one that is newer than this program, or another
 * machine's, and leaves that as it is. */
int wg_database_open(struct wg_database *database);
void wg_database_close(struct wg_database *database);

/* Reads every page. */
int wg_database_check(struct wg_database *database);

/* Closes a damaged file and renames it. Returns -EEXIST if that would replace an earlier one. */
int wg_database_set_aside(struct wg_database *database);
bool wg_database_has_set_aside(const struct wg_database *database);

/* Adds each board to the object `ret`, under its number. */
int wg_database_read_boards(struct wg_database *database, json_t *ret);

/* Puts the newest reports that pass the filter into the empty list `ret`, oldest first. Returns 1
 * if the limits left some out, or else 0. */
int wg_database_read_reports(struct wg_database *database, const struct wg_report_filter *filter,
                             struct wg_list *ret);

/* Writes all or nothing, and drops the oldest reports to make room. `boards` has the text of each
 * changed board under its number, or null for one to delete. */
int wg_database_write(struct wg_database *database, json_t *boards, const struct wg_list *reports);
