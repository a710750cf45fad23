#include "hw/proc/environment.h"

#include <string.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* A pod's environment names every service of its namespace, and a launcher's variables come last.
 */
#define MOST_BYTES ((size_t)2 << 20)

void wg_environment_read(struct wg_io *io, uint32_t pid, struct wg_buffer *ret)
{
    char directory[24];

    wg_text_format(directory, sizeof(directory), "proc/%u", pid);
    int handle = wg_open(io, directory, "environ");
    if (handle < 0)
        return;

    /* The buffer never grows after this, so it leaves no copy in freed memory. */
    char *room = wg_buffer_room(ret, MOST_BYTES);
    ssize_t size = room ? io->ops->pread(io, handle, room, MOST_BYTES, 0) : -ENOMEM;
    io->ops->close(io, handle);

    ret->size = (size_t)WG_MAX(size, 0);
    if (ret->size == MOST_BYTES)
        wg_environment_free(ret);
}

void wg_environment_free(struct wg_buffer *environment)
{
    if (environment->data)
        explicit_bzero(environment->data, environment->size);
    wg_buffer_free(environment);
}

bool wg_environment_find(struct wg_span environment, const char *name, struct wg_span *ret)
{
    for (struct wg_span entry; wg_span_next_field(&environment, '\0', &entry);) {
        if (wg_span_skip(&entry, name) && wg_span_skip(&entry, "=")) {
            *ret = entry;
            return true;
        }
    }
    return false;
}
