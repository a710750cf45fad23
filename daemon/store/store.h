/* What the daemon remembers across restarts: the boards with their incidents, and job reports.
 *
 * The boards and the recent reports are held in memory. A thread of the store's own copies each
 * change to the disk, so no call here waits for the disk, except wg_store_free for a moment. All
 * calls belong to one thread. */
#pragma once

#include <sys/types.h>

#include "daemon/store/boards.h"
#include "daemon/store/database.h"

struct wg_store;

struct wg_store_options {
    const char *directory;
    const char *name; /* This names the file, and must outlive the store. */
    struct wg_machine machine;
    pid_t wait_for; /* This child, unless it is 0, must end before the directory is opened. */

    /* Tests shorten these. 0 stands for the default. */
    size_t most_bytes;
    uint64_t patience_ns;
};

/* Makes the directory, or takes an empty one of root's, for this owner. A child process does it, so
 * that a disk that hangs does not delay the start. Returns its id, or 0 if there is no child. The
 * store reports any failure when it opens the directory. */
pid_t wg_store_directory_hand_over(const char *path, uid_t uid, gid_t gid);

/* Makes a store that has no disk. */
int wg_store_new(struct wg_store **ret);

/* Starts the thread, which inherits the caller's capabilities and signal mask. Trouble with the
 * disk is no error here: it shows in wg_store_problem. */
int wg_store_open(struct wg_store *store, const struct wg_store_options *options);

/* Gives the disk 2 s to take what is left, and then abandons the thread. Accepts NULL. */
void wg_store_free(struct wg_store *store);

/* Takes over what the thread has loaded, and hands it the changes since the last call. */
void wg_store_update(struct wg_store *store);

/* Both are as of the last update. The problem is NULL while all is well. */
bool wg_store_is_loading(const struct wg_store *store);
const char *wg_store_problem(const struct wg_store *store);

bool wg_store_has_disk(const struct wg_store *store);

struct wg_boards *wg_store_boards(struct wg_store *store);

/* Clears each board of this name, and has that saved at once. Returns 0, -ENOENT if there is none,
 * or -EAGAIN while the store is loading. */
int wg_store_clear(struct wg_store *store, const char *name, double now);

/* Takes the report over. */
void wg_store_add_report(struct wg_store *store, struct wg_stored_report *report);

/* Returns the wg_stored_reports that are held in memory, oldest first. */
const struct wg_list *wg_store_recent_reports(const struct wg_store *store);

/* Searches the disk, if that has more than the recent reports and works. The filter must have a
 * name. Returns -EAGAIN until the thread has answered, so call it again with the same filter. Then
 * it returns 0, and the empty list `ret` owns the reports, oldest first. */
int wg_store_search(struct wg_store *store, const struct wg_report_filter *filter,
                    struct wg_list *ret);
