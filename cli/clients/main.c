#include <locale.h>

#include "cli/clients/commands.h"
#include "cli/usage/command_line.h"
#include "cli/usage/demo.h"

/* In the order of wg_usages. */
static const struct wg_client_command *const commands[] = {
#define COMMAND(...) NULL,
#define CLIENT(id, ...) &wg_##id##_command,
#include "cli/commands.def"
};

static const struct wg_flag daemon_flags[] = {
    {
        .name = "--url",
        .value = "URL",
        .help = "the daemon (its socket, else port " WG_CLIENT_DEFAULT_PORT ")",
        .expected = "http://HOST:PORT, https://HOST:PORT, HOST or unix:PATH",
        .set = wg_flag_set_text,
        .field = offsetof(struct wg_client_options, url),
    },
    {
        .name = "--http.config.file",
        .help = "TLS and a password, as for promtool",
        WG_TAKES_FILE,
        .field = offsetof(struct wg_client_options, config_file),
    },
    { 0 },
};

static int check_combination(const struct wg_client_options *daemon, struct wg_problem *problem)
{
    if (daemon->scenario && (daemon->url || daemon->config_file))
        return wg_problem_set(problem, "--demo and %s exclude each other",
                              daemon->url ? "--url" : "--http.config.file");
    return wg_demo_check(daemon->scenario, problem);
}

/* `wavegauge` has found the command, and passes its name in place of the program's. */
int main(int argc, char **argv)
{
    static const struct wg_flag no_flags[] = { { 0 } };
    const struct wg_usage *usage = argc > 0 ? wg_usage_named(argv[0]) : NULL;
    const struct wg_client_command *command = usage ? commands[usage - wg_usages] : NULL;
    struct wg_client_options daemon = { 0 };
    struct wg_command_line line;
    struct wg_problem problem;

    if (!command) {
        wg_problem_set(&problem, "this program is a part of wavegauge; run that instead");
        return wg_command_line_refuse(wg_usages, &problem);
    }

    const struct wg_flag_table tables[] = {
        { command->flags ? command->flags : no_flags, command->settings },
        { daemon_flags, &daemon },
        { wg_demo_flags, &daemon.scenario },
        { 0 },
    };
    if (wg_command_line_read(argc, argv, usage, tables, &line, &problem) < 0)
        return wg_command_line_refuse(usage, &problem);
    if (line.help) {
        wg_command_line_print_help(&line, tables);
        if (line.long_help)
            wg_demo_print_scenarios();
        return wg_finish_output();
    }
    if (line.version)
        return wg_command_line_print_version();
    if (check_combination(&daemon, &problem) < 0)
        return wg_command_line_refuse(usage, &problem);

    setlocale(LC_CTYPE, "");
    wg_log_setup(line.log_level);
    return command->run(&daemon, line.argument);
}
