#include "daemon/http/watch.h"

#include <errno.h>
#include <unistd.h>

#include "wavegauge/text.h"

/* A new owner or mode shows in the change time too, so a file that was refused is tried again. */
static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Returns whether the file has changed. If its directory is closed to us, we assume not. */
static bool update_status(struct wg_watched_file *file)
{
    struct stat status = { 0 };

    if (stat(file->path, &status) < 0 && errno == EACCES)
        return false;

    bool changed = !is_same(&status, &file->status);
    file->status = status;
    return changed;
}

void wg_watch_add(struct wg_watch *watch, const char *path)
{
    if (watch->count == WG_WATCH_MAX_FILES)
        return;

    struct wg_watched_file *file = &watch->files[watch->count++];
    wg_text_copy(file->path, sizeof(file->path), path);
    update_status(file);
}

bool wg_watch_has_changed(struct wg_watch *watch)
{
    bool was_changing = watch->changing;

    watch->changing = false;
    for (size_t i = 0; i < watch->count; i++)
        watch->changing |= update_status(&watch->files[i]);
    return was_changing && !watch->changing;
}

const char *wg_watch_find_unreadable(const struct wg_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++) {
        if (access(watch->files[i].path, R_OK) < 0 && errno == EACCES)
            return watch->files[i].path;
    }
    return NULL;
}
