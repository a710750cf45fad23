#include "hw/amdgpu/attribute.h"

#include <errno.h>

#include "wavegauge/text.h"

#define LONGEST_WAIT_NS (600 * WG_SECOND)

/* The kernel's own ENOTSUPP, which some sensors let out. */
#define KERNEL_ENOTSUPP 524

void wg_backoff_extend(struct wg_backoff *backoff, uint64_t now_ns)
{
    if (!backoff->waiting)
        *backoff = (struct wg_backoff){ .since_ns = now_ns, .waiting = true };
    backoff->until_ns = now_ns + WG_MIN(2 * (now_ns - backoff->since_ns), LONGEST_WAIT_NS);
}

void wg_poll_fail(struct wg_poll *poll, int error, const char *directory, const char *name)
{
    /* Each further message to hung firmware would hold the driver's lock for seconds. */
    bool halts = error == -EPERM || error == -EBUSY || error == -ETIME || error == -ETIMEDOUT;

    if (halts) {
        poll->failure.error = 0;
        poll->halted = true;
    }
    wg_failure_note(&poll->failure, error, directory, name);
}

static bool means_not_offered(ssize_t error)
{
    return error == -ENOENT || error == -ENODATA || error == -EOPNOTSUPP || error == -EINVAL ||
           error == -KERNEL_ENOTSUPP;
}

struct wg_span wg_attribute_read(struct wg_attribute *attribute, struct wg_poll *poll,
                                 const char *directory, const char *name, enum wg_content content,
                                 char room[WG_ATTRIBUTE_ROOM])
{
    struct wg_span span = { room, 0 };

    if (poll->halted || !wg_backoff_is_due(&attribute->absence, poll->now_ns))
        return span;

    struct wg_file *kept = content == WG_CONTENT_RARE_TEXT ? NULL : &attribute->file;
    ssize_t result = wg_read_bytes(poll->io, kept, directory, name, room, WG_ATTRIBUTE_ROOM);
    if (result < 0 && !means_not_offered(result)) {
        attribute->absence = (struct wg_backoff){ 0 };
        wg_poll_fail(poll, (int)result, directory, name);
        return span;
    }

    span.size = result < 0 ? 0 : (size_t)result;
    if (content != WG_CONTENT_BINARY) {
        if (wg_attribute_is_cut(span)) {
            wg_poll_fail(poll, -EBADMSG, directory, name);
            return (struct wg_span){ room, 0 };
        }
        span = wg_span_trim(span);
    }

    if (span.size == 0 && attribute->offered &&
        (result >= 0 || result == -ENODATA || result == -ENOENT)) {
        wg_poll_fail(poll, result < 0 ? (int)result : -ENODATA, directory, name);
    } else if (span.size > 0) {
        attribute->offered = true;
        attribute->absence = (struct wg_backoff){ 0 };
    } else {
        wg_file_close(poll->io, &attribute->file);
        wg_backoff_extend(&attribute->absence, poll->now_ns);
    }
    return span;
}

struct wg_span wg_attribute_read_once(struct wg_poll *poll, const char *directory, const char *name,
                                      char room[WG_ATTRIBUTE_ROOM])
{
    struct wg_attribute attribute = { 0 };

    return wg_attribute_read(&attribute, poll, directory, name, WG_CONTENT_RARE_TEXT, room);
}
