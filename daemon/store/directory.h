/* Gives the store a directory that the daemon can still write once it has left root. */
#pragma once

#include <sys/types.h>

/* Makes the directory, or takes an empty one of root's, for this owner. A child process does it, so
 * that a disk that hangs does not delay the start. Returns its id, or 0 if there is no child. The
 * store reports any failure when it opens the directory. */
pid_t wg_store_directory_hand_over(const char *path, uid_t uid, gid_t gid);
