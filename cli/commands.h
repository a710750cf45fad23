/* The commands that read the node themselves. commands.def lists them. */
#pragma once

#include "cli/usage/command_line.h"
#include "daemon/service/service.h"

struct wg_invocation {
    struct wg_io *io;
    const struct wg_config *config;
    const struct wg_service_options *service;
    const char *argument;
    const struct wg_command_line *line;
};

/* How much of the daemon a command runs, and so which of the daemon's flags its help lists. All of
 * them are accepted, so that the service's options can be given to any of these commands. */
enum wg_command_reach {
    WG_READS_FILES,
    WG_RUNS_COLLECTORS,
    WG_SERVES,
};

struct wg_command {
    enum wg_command_reach reach;
    const struct wg_flag *flags; /* its own, or NULL */
    void *settings;              /* what they set */

    /* Returns the exit status, having said what went wrong. */
    int (*run)(const struct wg_invocation *invocation);
};

#define COMMAND(id, ...) extern const struct wg_command wg_##id##_command;
#define CLIENT(...)
#include "cli/commands.def"
#undef COMMAND
#undef CLIENT

/* The flags that only the daemon uses. They set a struct wg_service_options. */
extern const struct wg_flag wg_serve_flags[];
