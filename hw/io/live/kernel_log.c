/* Chooses where the kernel log is read from. The journal needs no CAP_SYSLOG, so it comes first
 * while journald runs. Otherwise its files may be left over, and /dev/kmsg comes first. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "hw/io/live/live.h"
#include "wavegauge/file.h"
#include "wavegauge/io.h"
#include "wavegauge/span.h"

#define RETRY_NS (30 * WG_SECOND)

/* Reading /dev/kmsg takes nothing from other readers. A record is
 * "priority,number,microseconds,flags;text" and a newline. Lines that start with a space may follow
 * it. */

/* The kernel refuses a read with less room than the record, which is at most this. */
#define LONGEST_RECORD 8192

/* No line waits this long for us, so such an age shows that the two clocks have drifted apart. */
#define LONGEST_WAIT_NS (30 * WG_SECOND)

struct wg_kmsg {
    int fd;
    bool was_drained; /* Until then its lines are old. */
    uint64_t boot_wall_ns;
    struct wg_span unread;
    char bytes[LONGEST_RECORD];
};

/* Begins at the oldest line that the kernel still has. */
static int kmsg_open(int root_fd, uint64_t boot_wall_ns, struct wg_kmsg **ret)
{
    WG_CLEANUP(wg_freep) struct wg_kmsg *kmsg = calloc(1, sizeof(*kmsg));
    if (!kmsg)
        return -ENOMEM;

    kmsg->fd = openat(root_fd, "dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (kmsg->fd < 0)
        return -errno;

    kmsg->boot_wall_ns = boot_wall_ns;
    kmsg->unread.data = kmsg->bytes;
    *ret = WG_STEAL(kmsg);
    return 0;
}

/* Accepts NULL. */
static void kmsg_free(struct wg_kmsg *kmsg)
{
    if (kmsg)
        close(kmsg->fd);
    free(kmsg);
}

/* Returns 1 with a whole line, 0 if none waits, or a negative errno. */
static int next_line(struct wg_kmsg *kmsg, struct wg_span *ret)
{
    while (!memchr(kmsg->unread.data, '\n', kmsg->unread.size)) {
        size_t kept = kmsg->unread.size;

        if (kept == sizeof(kmsg->bytes))
            return -EBADMSG;
        memmove(kmsg->bytes, kmsg->unread.data, kept);
        kmsg->unread.data = kmsg->bytes;

        /* EPIPE says that lines were overwritten; the next read gives the oldest that is left. */
        ssize_t size = read(kmsg->fd, kmsg->bytes + kept, sizeof(kmsg->bytes) - kept);
        if (size > 0)
            kmsg->unread.size += (size_t)size;
        else if (size == 0 || errno == EAGAIN)
            return 0;
        else if (errno != EPIPE && errno != EINTR)
            return -errno;
    }
    return wg_span_next_line(&kmsg->unread, ret);
}

/* The kernel writes a backslash, and any byte that is not printable ASCII, as \xNN. */
static void unescape(struct wg_span text, char *ret, size_t size)
{
    size_t used = 0;

    while (text.size > 0 && used + 1 < size) {
        uint64_t byte = (unsigned char)text.data[0];
        struct wg_span digits = text;
        bool escaped = wg_span_skip(&digits, "\\x") && digits.size >= 2 &&
                       wg_parse_hex((struct wg_span){ digits.data, 2 }, &byte) == 0;
        size_t taken = escaped ? strlen("\\xNN") : 1;

        ret[used++] = (char)byte;
        text = (struct wg_span){ text.data + taken, text.size - taken };
    }
    ret[used] = '\0';
}

/* The log's clock drifts and stands still in a suspend, so each new line may correct it. */
static uint64_t to_wall_ns(struct wg_kmsg *kmsg, uint64_t since_boot_ns, uint64_t now_ns)
{
    if (kmsg->was_drained && now_ns - (kmsg->boot_wall_ns + since_boot_ns) > LONGEST_WAIT_NS)
        kmsg->boot_wall_ns = now_ns - since_boot_ns;
    return kmsg->boot_wall_ns + since_boot_ns;
}

/* Returns 1 with a line, 0 if none waits, or a negative errno. `wall_ns` is the present time. */
static int kmsg_next(struct wg_kmsg *kmsg, uint64_t wall_ns, struct wg_io_log_line *ret)
{
    struct wg_span line;
    int r;

    while ((r = next_line(kmsg, &line)) > 0) {
        uint64_t priority, since_boot_us;

        /* A line that a process writes to the device never has the kernel's facility. */
        if (wg_span_take_u64(&line, &priority) < 0 || priority > LOG_PRIMASK ||
            !wg_span_skip(&line, ",") || !wg_span_skip_past(&line, ",") ||
            wg_span_take_u64(&line, &since_boot_us) < 0 || !wg_span_skip_past(&line, ";"))
            continue;
        unescape(line, ret->text, sizeof(ret->text));
        ret->is_old = !kmsg->was_drained;
        ret->wall_ns = to_wall_ns(kmsg, since_boot_us * WG_MICROSECOND, wall_ns);
        break;
    }
    kmsg->was_drained |= r == 0;
    return r;
}

static int open_kmsg(struct wg_live *live)
{
    uint64_t wall_ns = live->io.ops->clock_ns(&live->io, WG_CLOCK_WALL);

    return kmsg_open(live->root_fd, wall_ns - wg_io_now(&live->io), &live->kmsg);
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
    kmsg_free(WG_STEAL(live->kmsg));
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
        r = live->kmsg ? kmsg_next(live->kmsg, io->ops->clock_ns(io, WG_CLOCK_WALL), ret)
                       : wg_journal_next(&live->journal, ret);
    if (r < 0) {
        wg_live_close_log(live);
        live->log_error = r;
        live->log_retry_ns = wg_io_now(io) + RETRY_NS;
    }
    return r;
}
