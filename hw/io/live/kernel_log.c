/* Chooses where the kernel log is read from. The journal needs no CAP_SYSLOG, so it comes first
 * while journald runs. Otherwise its files may be left over, and /dev/kmsg comes first. */
#include <errno.h>

#include "hw/io/live/live.h"
#include "wavegauge/file.h"

#define RETRY_NS (30 * WG_SECOND)

static int open_kmsg(struct wg_live *live)
{
    uint64_t wall_ns = live->io.ops->clock_ns(&live->io, WG_CLOCK_WALL);

    return wg_kmsg_open(live->root_fd, wall_ns - wg_io_now(&live->io), &live->kmsg);
}

static int open_log(struct wg_live *live)
{
    bool journald_runs = wg_exists(&live->io, "run/systemd/journal", "socket") == 0;
    int kmsg_error = journald_runs ? 0 : open_kmsg(live);

    if (live->kmsg)
        return 0;

    int r = wg_journal_open(&live->journal, live->root_fd, live->root_is_ours);
    if (r != -ENOENT)
        return r;
    if (journald_runs)
        return open_kmsg(live) == 0 ? 0 : -EACCES;
    return kmsg_error == -ENOENT ? -EOPNOTSUPP : kmsg_error;
}

void wg_live_close_log(struct wg_live *live)
{
    wg_journal_close(&live->journal);
    wg_kmsg_free(WG_STEAL(live->kmsg));
}

int wg_live_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    struct wg_live *live = (struct wg_live *)io;
    int r = 0;

    if (!live->journal.files && !live->kmsg) {
        if (wg_io_now(io) < live->log_retry_ns)
            return live->log_error;
        r = open_log(live);
    }
    if (r == 0)
        r = live->kmsg ? wg_kmsg_next(live->kmsg, io->ops->clock_ns(io, WG_CLOCK_WALL), ret)
                       : wg_journal_next(&live->journal, ret);
    if (r < 0) {
        wg_live_close_log(live);
        live->log_error = r;
        live->log_retry_ns = wg_io_now(io) + RETRY_NS;
    }
    return r;
}
