#include <errno.h>
#include <unistd.h>

#include "cli/defaults_file.h"
#include "cli/options.h"
#include "cli/usage/programs.h"
#include "hw/io/capture/capture.h"
#include "wavegauge/sim.h"
#include "wavegauge/text.h"

/* Opens the live back end, or a replay if the root is a capture. */
static int open_root(const char *root, struct wg_io **ret)
{
    struct wg_problem problem;
    struct wg_io *io;

    int error = wg_io_live_new(root, &io);
    if (error < 0) {
        wg_log(WG_LOG_ERROR, "cannot use --path.rootfs %s: %s", root, wg_error_text(error));
        return error;
    }

    error = wg_replay_attach(&io, root, &problem);
    if (error < 0) {
        wg_log(WG_LOG_ERROR, "cannot replay the capture in %s: %s", root, problem.text);
        wg_io_free(io);
        return error;
    }
    *ret = io;
    return 0;
}

static int open_node(const struct wg_service_options *options, struct wg_io **ret)
{
    struct wg_io *machine;

    if (!options->scenario)
        return open_root(options->root ? options->root : "/", ret);

    int r = wg_io_live_new("/", &machine);
    if (r == 0)
        r = wg_sim_open(options->scenario, machine, ret);
    if (r < 0)
        wg_log(WG_LOG_ERROR, "cannot start the simulator: %s", wg_error_text(r));
    return r;
}

/* The io table would look for a relative path below --path.rootfs. */
static int make_absolute(const char **path)
{
    char *absolute;

    if (!*path || **path == '/')
        return 0;

    WG_CLEANUP(wg_freep) char *directory = get_current_dir_name();
    if (!directory || asprintf(&absolute, "%s/%s", directory, *path) < 0) {
        wg_log(WG_LOG_ERROR, "cannot use %s: %s", *path, wg_error_text(-errno));
        return -EINVAL;
    }
    *path = absolute;
    return 0;
}

/* Returns only on failure. The other program learns the command from its own name. */
static int exec_client(const struct wg_usage *usage, char **argv)
{
    char path[PATH_MAX] = "wavegauge-client";

    int r = wg_program_path(WG_PROGRAM_CLIENT, path);
    if (r == 0) {
        argv[0] = (char *)usage->name;
        execv(path, argv);
        r = -errno;
    }
    wg_log(WG_LOG_ERROR, "cannot run %s: %s", path, wg_error_text(r));
    return usage->failure_status ? usage->failure_status : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    /* Static and never freed: a thread that is stuck in the driver may outlive this function. */
    static struct wg_options options;
    static struct wg_io *io;
    struct wg_problem problem;

    if (wg_defaults_file_apply(&argc, &argv, &problem) < 0)
        return wg_command_line_refuse(wg_usages, &problem);
    if (wg_options_parse(argc, argv, &options, &problem) < 0)
        return wg_command_line_refuse(options.line.usage, &problem);
    if (!options.command)
        return exec_client(options.line.usage, argv);
    if (options.line.help) {
        wg_options_print_help(&options);
        return wg_finish_output();
    }
    if (options.line.version)
        return wg_command_line_print_version();

    wg_log_setup(options.line.log_level);
    if (open_node(&options.service, &io) < 0 ||
        make_absolute(&options.service.config.allocations_path) < 0)
        return options.line.usage->failure_status ?: EXIT_FAILURE;

    return options.command->run(&(struct wg_invocation){
        .io = io,
        .config = &options.service.config,
        .service = &options.service,
        .argument = options.line.argument,
        .line = &options.line,
    });
}
