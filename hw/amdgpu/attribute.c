#include "hw/amdgpu/attribute.h"

#include <errno.h>

#include "wavegauge/text.h"

#define LONGEST_WAIT_NS (600 * WG_SECOND)

/* Some sensors leak the kernel's internal ENOTSUPP. */
#define KERNEL_ENOTSUPP 524

void wg_backoff_extend(struct wg_backoff *backoff, uint64_t now_ns)
{
    if (!backoff->waiting)
        *backoff = (struct wg_backoff){ .since_ns = now_ns, .waiting = true };
    backoff->until_ns = now_ns + WG_MIN(2 * (now_ns - backoff->since_ns), LONGEST_WAIT_NS);
}

int wg_poll_fail(struct wg_poll *poll, int error, const char *directory, const char *name)
{
    /* Each further message to hung firmware would hold the driver's lock for seconds. */
    bool halts = error == -EPERM || error == -EBUSY || error == -ETIME || error == -ETIMEDOUT;

    if (halts) {
        poll->failure.error = 0;
        poll->halted = true;
    }
    wg_failure_note(&poll->failure, error, directory, name);
    return error;
}

static bool means_not_offered(ssize_t error)
{
    return error == -ENOENT || error == -ENODATA || error == -EOPNOTSUPP || error == -EINVAL ||
           error == -KERNEL_ENOTSUPP;
}

int wg_attribute_read(struct wg_attribute *attribute, struct wg_poll *poll, const char *directory,
                      const char *name, enum wg_content content, struct wg_file_content *ret)
{
    if (poll->halted)
        return -ECANCELED;
    if (!wg_backoff_is_due(&attribute->absence, poll->now_ns))
        return -EOPNOTSUPP;

    struct wg_file *kept = content == WG_CONTENT_RARE_TEXT ? NULL : &attribute->file;
    ssize_t result = wg_read_bytes(poll->io, kept, directory, name, ret->bytes, sizeof(ret->bytes));
    if (result < 0 && !means_not_offered(result)) {
        attribute->absence = (struct wg_backoff){ 0 };
        return wg_poll_fail(poll, (int)result, directory, name);
    }

    ret->text = (struct wg_span){ ret->bytes, (size_t)WG_MAX(result, 0) };
    if (content != WG_CONTENT_BINARY) {
        if (wg_attribute_is_cut(ret->text))
            return wg_poll_fail(poll, -EBADMSG, directory, name);
        ret->text = wg_span_trim(ret->text);
    }

    if (ret->text.size > 0) {
        attribute->offered = true;
        attribute->absence = (struct wg_backoff){ 0 };
        return 0;
    }
    if (attribute->offered && (result >= 0 || result == -ENODATA || result == -ENOENT))
        return wg_poll_fail(poll, result < 0 ? (int)result : -ENODATA, directory, name);

    wg_file_close(poll->io, &attribute->file);
    wg_backoff_extend(&attribute->absence, poll->now_ns);
    return -EOPNOTSUPP;
}

int wg_attribute_read_once(struct wg_poll *poll, const char *directory, const char *name,
                           struct wg_file_content *ret)
{
    struct wg_attribute attribute = { 0 };

    return wg_attribute_read(&attribute, poll, directory, name, WG_CONTENT_RARE_TEXT, ret);
}
