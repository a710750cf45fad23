/* The commands that ask the daemon. They are a program of their own, so that the daemon maps none
 * of their libraries. cli/commands.def lists them. */
#pragma once

#include "cli/clients/connection/client.h"
#include "cli/usage/flags.h"

struct wg_client_command {
    const struct wg_flag *flags; /* its own, or NULL */
    void *settings;              /* what they set */

    /* Returns the exit status, having said what went wrong. The argument may be NULL. */
    int (*run)(const struct wg_client_options *daemon, const char *argument);
};

#define COMMAND(...)
#define CLIENT(id, ...) extern const struct wg_client_command wg_##id##_command;
#include "cli/commands.def"
#undef COMMAND
#undef CLIENT
