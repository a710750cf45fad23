/* Tells when files that were read have changed. It polls what their paths lead to, since a renewal
 * may rewrite a file, rename another onto it, or swap a link anywhere on the way. A watch is plain
 * data, with its own copy of each path. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "wavegauge/base.h"

/* The web configuration, a certificate, its key, and the clients' authorities. */
#define WG_WATCH_MAX_FILES 4

/* All zeroes watches nothing. */
struct wg_watch {
    struct wg_watched_file {
        char path[PATH_MAX];
        struct stat status; /* all zeroes while there is no such file */
    } files[WG_WATCH_MAX_FILES];
    size_t count;
    bool changing;
};

/* Call it before reading the file, so that no later change is missed. */
void wg_watch_add(struct wg_watch *watch, const char *path);

/* Returns true once after a change, at the first call that finds no further change. It waits for
 * that because a certificate and its key are seldom written in the same instant. */
bool wg_watch_has_changed(struct wg_watch *watch);

/* Returns the first file that this process may not read, or NULL. */
const char *wg_watch_find_unreadable(const struct wg_watch *watch);
