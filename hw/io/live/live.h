/* What the files of the live back end share. */
#pragma once

#include <systemd/sd-journal.h>

#include "wavegauge/io.h"
#include "wavegauge/span.h"

#define WG_LIVE_WATCHED_HANDLES 4096

struct wg_live {
    struct wg_io io;
    int root_fd;
    bool root_is_ours;

    /* NULL if the root's sys is sysfs. Otherwise, by descriptor, see was_removed. */
    atomic_uint *removal_checks;

    sd_journal *journal;
    bool journal_drained;
    int journal_error;
    uint64_t journal_retry_ns;
};

int wg_live_next_log_line(struct wg_io *io, struct wg_io_log_line *ret);
int wg_live_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size);
int wg_live_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                        char *ret, size_t size);

/* Looks a chip up in the text of libdrm's amdgpu.ids. Returns 0 or -ENOENT. */
int wg_amdgpu_ids_find(struct wg_span ids, uint16_t device, uint8_t revision, char *ret,
                       size_t size);
