/* The kernel log, through the journal: /dev/kmsg would need CAP_SYSLOG. */
#include <errno.h>
#include <string.h>

#include "hw/io/live/live.h"
#include "wavegauge/file.h"

#define RETRY_NS (30 * WG_SECOND)

static int open_at_end(struct wg_live *live, sd_journal **ret)
{
    WG_CLEANUP(sd_journal_closep) sd_journal *journal = NULL;
    uint64_t bytes = 0;

    int r = live->root_is_ours
                ? sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM)
                : sd_journal_open_directory_fd(&journal, live->root_fd,
                                               SD_JOURNAL_OS_ROOT | SD_JOURNAL_SYSTEM);

    /* Opening succeeds even when no file could be read. */
    if (r < 0 || sd_journal_get_usage(journal, &bytes) < 0 || bytes == 0)
        return wg_exists(&live->io, "run/systemd/journal", "socket") == 0 ? -EACCES : -EOPNOTSUPP;

    /* Asking for the descriptor starts the watch for rotated files. */
    r = sd_journal_get_fd(journal);
    if (r >= 0)
        r = sd_journal_add_match(journal, "_TRANSPORT=kernel", 0);
    if (r >= 0)
        r = sd_journal_seek_tail(journal);
    if (r >= 0)
        r = sd_journal_previous(journal);
    if (r == 0)
        r = sd_journal_seek_head(journal); /* no message yet, so every one will be new */
    if (r < 0)
        return r;

    *ret = WG_STEAL(journal);
    return 0;
}

static int give_up_for_now(struct wg_live *live, int error)
{
    sd_journal_close(WG_STEAL(live->journal));
    live->journal_error = error;
    live->journal_retry_ns = wg_io_now(&live->io) + RETRY_NS;
    return error;
}

static bool read_entry(sd_journal *journal, struct wg_io_log_line *ret)
{
    const void *data;
    size_t size;
    uint64_t wall_us;

    if (sd_journal_get_data(journal, "MESSAGE", &data, &size) < 0 ||
        sd_journal_get_realtime_usec(journal, &wall_us) < 0)
        return false;

    struct wg_span message = { data, size };
    wg_span_skip(&message, "MESSAGE=");
    wg_span_copy(message, ret->text, sizeof(ret->text));
    ret->wall_ns = wall_us * WG_MICROSECOND;
    return true;
}

int wg_live_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    struct wg_live *live = (struct wg_live *)io;
    int r;

    if (!live->journal) {
        if (wg_io_now(io) < live->journal_retry_ns)
            return live->journal_error;
        r = open_at_end(live, &live->journal);
        if (r < 0)
            return give_up_for_now(live, r);
    } else if (live->journal_drained) {
        r = sd_journal_process(live->journal);
        if (r < 0)
            return give_up_for_now(live, r);
        if (r == SD_JOURNAL_NOP)
            return 0;
    }

    do
        r = sd_journal_next(live->journal);
    while (r > 0 && !read_entry(live->journal, ret));

    live->journal_drained = r == 0;
    return r < 0 ? give_up_for_now(live, r) : r;
}
