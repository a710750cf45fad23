/* The two programs find each other from where they are, so the installed tree can be moved. */
#pragma once

#include <limits.h>

enum wg_program {
    WG_PROGRAM_MAIN,
    WG_PROGRAM_CLIENT,
};

/* Looks beside this program, as in a build tree, and then gives the installed path, which may not
 * exist. Returns 0 or a negative errno. */
int wg_program_path(enum wg_program program, char ret[PATH_MAX]);
