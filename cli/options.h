/* The command line. */
#pragma once

#include <stdio.h>

#include "cli/commands.h"
#include "daemon/service/service.h"
#include "wavegauge/log.h"

#define WG_EXIT_USAGE 2

/* The strings point into argv. */
struct wg_options {
    const struct wg_command *command; /* NULL means serve */
    const char *argument;
    bool json;
    bool help;
    bool version;

    struct wg_service_options service;
    enum wg_log_level log_level;
};

/* Returns 0, or -EINVAL and a message that names the word at fault. */
int wg_options_parse(int argc, char *const *argv, struct wg_options *ret,
                     struct wg_problem *ret_problem);

void wg_options_print_help(FILE *stream);
