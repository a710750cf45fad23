/* The kernel's messages of this boot, from the journal. */
#pragma once

#include <systemd/sd-journal.h>

#include "wavegauge/io.h"

/* All zeroes is a journal that has never been open. */
struct wg_journal {
    sd_journal *files; /* NULL while it is closed */
    int root_fd;
    bool root_is_ours;
    bool drained;
    bool was_drained;
    bool has_begun;
    sd_id128_t boot;
    uint64_t last_us;          /* the latest line's time since the boot, or 0 */
    uint64_t last_old_us;      /* the same for the newest line at the first opening */
    uint64_t persistent_inode; /* of that directory at the opening, or 0 */
};

/* Begins at the start of this boot, or where it was when it was closed. Returns -ENOENT if no file
 * of it can be read. Borrows `root_fd`. */
int wg_journal_open(struct wg_journal *journal, int root_fd, bool root_is_ours);
void wg_journal_close(struct wg_journal *journal);

/* Returns 1 with a line, 0 if none waits, or a negative errno. */
int wg_journal_next(struct wg_journal *journal, struct wg_io_log_line *ret);
