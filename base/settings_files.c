#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "wavegauge/settings.h"
#include "wavegauge/text.h"

#define MAX_FILE_BYTES ((size_t)1024 * 1024)

void wg_settings_free_secret(struct wg_buffer *buffer)
{
    if (buffer->data)
        explicit_bzero(buffer->data, buffer->size);
    wg_buffer_free(buffer);
}

/* These files are the operator's, not the node's, so they do not go through the io table. */
int wg_settings_read_file(const char *path, struct wg_buffer *ret)
{
    /* The buffer never grows after this, so it leaves no copy of a secret in freed memory. */
    char *room = wg_buffer_room(ret, MAX_FILE_BYTES + 1);
    if (!room)
        return -ENOMEM;

    WG_CLEANUP(wg_closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -errno;

    ssize_t size;
    while ((size = read(fd, room + ret->size, MAX_FILE_BYTES + 1 - ret->size)) > 0)
        ret->size += (size_t)size;

    return ret->size > MAX_FILE_BYTES ? -EFBIG : size < 0 ? -errno : 0;
}

bool wg_settings_locate(const char *settings_path, const char *file, char *ret, size_t size)
{
    const char *slash = strrchr(settings_path, '/');
    int directory_length = slash && file[0] != '/' ? (int)(slash - settings_path) + 1 : 0;

    return wg_text_format(ret, size, "%.*s%s", directory_length, settings_path, file);
}

int wg_settings_read_named_file(const char *settings_path, const char *key, const char *file,
                                struct wg_buffer *ret, struct wg_problem *ret_problem)
{
    char path[PATH_MAX];

    int r = -ENAMETOOLONG;
    if (wg_settings_locate(settings_path, file, path, sizeof(path)))
        r = wg_settings_read_file(path, ret);
    return r < 0
               ? wg_problem_set(ret_problem, "%s: cannot read %s: %s", key, path, wg_error_text(r))
               : 0;
}
