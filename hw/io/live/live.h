/* What the files of the live back end share. */
#pragma once

#include <systemd/sd-journal.h>

#include "wavegauge/io.h"
#include "wavegauge/span.h"

/* The kernel's messages of this boot, from the journal. */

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

struct wg_live {
    struct wg_io io;
    int root_fd;
    bool root_is_ours;
    bool has_sysfs; /* rather than a tree of plain files */

    /* The kernel log is read from at most one of these. */
    struct wg_journal journal;
    struct wg_kmsg *kmsg;
    int log_error;
    uint64_t log_retry_ns;
};

void wg_live_close_log(struct wg_live *live);
int wg_live_next_log_line(struct wg_io *io, struct wg_io_log_line *ret);
int wg_live_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size);
int wg_live_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                        char *ret, size_t size);

/* Looks a chip up in the text of libdrm's amdgpu.ids. Returns 0 or -ENOENT. */
int wg_amdgpu_ids_find(struct wg_span ids, uint16_t device, uint8_t revision, char *ret,
                       size_t size);
