/* The two programs find each other from where they are, so the installed tree can be moved. */
#pragma once

#include <limits.h>

enum wg_program {
    WG_PROGRAM_MAIN,
    WG_PROGRAM_CLIENT,
};

/* Beside this program, as in a build tree, or else where it would be installed. Returns 0 or a
 * negative errno; the file may be missing. */
int wg_program_path(enum wg_program program, char ret[PATH_MAX]);
