/* The commands that do one thing and exit. */
#pragma once

#include "wavegauge/config.h"
#include "wavegauge/io.h"

struct wg_invocation {
    struct wg_io *io;
    const struct wg_config *config;
    const char *argument;
    bool json; /* --format=json */
};

struct wg_command {
    const char *name;
    const char *argument; /* the name of the one argument that it needs, or NULL */
    const char *summary;
    bool has_format;

    /* Returns the exit status, having said what went wrong. */
    int (*run)(const struct wg_invocation *invocation);
};

/* Ends with a row without a name. */
extern const struct wg_command wg_commands[];

/* The back end for --path.rootfs: the live one, which replays if the root is a capture. Logs the
 * cause of a failure. */
int wg_root_open(const char *root, struct wg_io **ret);
