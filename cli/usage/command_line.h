/* Reads a command line against tables of flags, and describes it for --help. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/usage/flags.h"
#include "wavegauge/buffer.h"
#include "wavegauge/log.h"
#include "wavegauge/problem.h"

#define WG_EXIT_USAGE 2

/* A row of commands.def. A table of these ends with a row without a name. */
struct wg_usage {
    const char *name;
    const char *argument; /* the name of its one argument, or NULL */
    const char *summary;
    int failure_status; /* if not 0, the exit status when the command cannot start */
};

enum wg_flag_treatment {
    WG_FLAGS_LISTED,
    WG_FLAGS_TOLERATED, /* accepted, but of no use to this command */
    WG_FLAGS_FOREIGN,   /* another command's: refused by name */
};

/* An array of these ends with an empty entry. If two flags have the same name, the first wins. */
struct wg_flag_table {
    const struct wg_flag *flags;
    void *settings;
    enum wg_flag_treatment treatment;
};

/* The parts of a command line that all commands share. The strings point into argv. */
struct wg_command_line {
    const struct wg_usage *usage;
    bool names_command; /* false if no command was given */
    const char *argument;
    char *const *words; /* the argument and all after it, if it is the rest of the line */
    bool help;          /* --help or --help-long */
    bool long_help;
    bool version;
    enum wg_log_level log_level;
};

extern const struct wg_usage wg_usages[];

/* NULL if there is no such command. */
const struct wg_usage *wg_usage_named(const char *name);

/* Returns the command that the first suitable word names, or else the default command. The values
 * of these flags are skipped. */
const struct wg_usage *wg_command_line_find(int argc, char *const *argv,
                                            const struct wg_flag_table *tables);

/* Sets the tables' settings. Returns 0, or -EINVAL and a message that names the word at fault. */
int wg_command_line_read(int argc, char *const *argv, const struct wg_usage *usage,
                         const struct wg_flag_table *tables, struct wg_command_line *ret,
                         struct wg_problem *ret_problem);

/* Prints the usage of the command, or without one the list of commands. The short form fits a
 * screen of 80 by 24. The long form has every listed flag. */
void wg_command_line_print_help(const struct wg_command_line *line,
                                const struct wg_flag_table *tables);

/* Prints one line of a list below the flags. */
void wg_help_print_name(const char *name, const char *summary);

/* Each returns the exit status. */
int wg_command_line_refuse(const struct wg_usage *usage, const struct wg_problem *problem);
int wg_command_line_print_version(void);
int wg_finish_output(void);

/* These print a command's whole output, and return the exit status. A buffer that has failed, or a
 * document of NULL, means that memory ran out. */
int wg_print_text(const struct wg_buffer *text);
int wg_print_json(const json_t *document);
