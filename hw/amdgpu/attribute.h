/* Reads a polled sysfs attribute that a GPU may not have. The structs belong to the GPU's thread,
 * which closes an attribute's `file` in the end. */
#pragma once

#include "wavegauge/file.h"

/* Says when to look again for something that was missing. The driver adds files throughout its
 * probe, so the wait starts at 0 and grows to ten minutes. A zeroed one is due. */
struct wg_backoff {
    uint64_t since_ns;
    uint64_t until_ns;
    bool waiting;
};

static inline bool wg_backoff_is_due(const struct wg_backoff *backoff, uint64_t now_ns)
{
    return now_ns >= backoff->until_ns;
}

void wg_backoff_extend(struct wg_backoff *backoff, uint64_t now_ns);

/* Starts zeroed. */
struct wg_attribute {
    struct wg_file file;
    struct wg_backoff absence;
    bool offered; /* it has had content */
};

/* One round of reads. It remembers the first failure, so that the other reads can go on. */
struct wg_poll {
    struct wg_io *io;
    uint64_t now_ns;

    struct wg_failure failure;

    /* The GPU is asleep, resetting or hung, so the round reads no more. The failure says which. */
    bool halted;
};

/* Notes the error, and returns it. */
int wg_poll_fail(struct wg_poll *poll, int error, const char *directory, const char *name);

enum wg_content {
    WG_CONTENT_TEXT,      /* trimmed */
    WG_CONTENT_RARE_TEXT, /* trimmed, and read too seldom to keep the file open */
    WG_CONTENT_BINARY,
};

/* Returns 0 and content that is not empty, or a negative errno. It notes real failures in `poll`
 * itself. It notes neither -ECANCELED, for a halted poll, nor -EOPNOTSUPP, for an attribute that
 * is unimplemented or has always been missing or blank. */
int wg_attribute_read(struct wg_attribute *attribute, struct wg_poll *poll, const char *directory,
                      const char *name, enum wg_content content, struct wg_file_content *ret);

/* Does the same for a file that is read too seldom to remember anything about it. */
int wg_attribute_read_once(struct wg_poll *poll, const char *directory, const char *name,
                           struct wg_file_content *ret);

/* Returns whether the last read found that the GPU does not offer the attribute. */
static inline bool wg_attribute_is_absent(const struct wg_attribute *attribute)
{
    return attribute->absence.waiting;
}
