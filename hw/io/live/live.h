/* What the files of the live back end share. */
#pragma once

#include "hw/io/live/journal.h"
#include "hw/io/live/kmsg.h"
#include "wavegauge/io.h"
#include "wavegauge/span.h"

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
