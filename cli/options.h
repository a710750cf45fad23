/* The command line of the commands that read the node. */
#pragma once

#include "cli/commands.h"
#include "cli/usage/command_line.h"

struct wg_options {
    struct wg_command_line line;
    const struct wg_command *command; /* NULL for a client, whose flags are left unread */
    struct wg_service_options service;
};

/* Returns 0, or -EINVAL and a message that names the word at fault. Sets line.usage either way. */
int wg_options_parse(int argc, char *const *argv, struct wg_options *ret,
                     struct wg_problem *ret_problem);

void wg_options_print_help(const struct wg_options *options);
