#include <errno.h>

#include "cli/options.h"
#include "daemon/service/service.h"
#include "wavegauge/sim.h"
#include "wavegauge/text.h"

static int open_node(const struct wg_options *options, struct wg_io **ret)
{
    if (!options->service.scenario)
        return wg_root_open(options->service.root ? options->service.root : "/", ret);

    int r = wg_sim_open(options->service.scenario, ret);
    if (r < 0)
        wg_log(WG_LOG_ERROR, "cannot start the simulator: %s", wg_error_text(r));
    return r;
}

static int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;

    wg_log(WG_LOG_ERROR, "cannot write to standard output: %s", wg_error_text(-errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    /* Static and never freed: a thread that is stuck in the driver may outlive this function. */
    static struct wg_options options;
    static struct wg_io *io;
    struct wg_problem problem;

    if (wg_options_parse(argc, argv, &options, &problem) < 0) {
        fprintf(stderr, "wavegauge: %s\nTry 'wavegauge --help'.\n", problem.text);
        return WG_EXIT_USAGE;
    }
    if (options.help) {
        wg_options_print_help(stdout);
        return finish_output();
    }
    if (options.version) {
        puts("wavegauge " WG_VERSION);
        return finish_output();
    }

    wg_log_setup(options.log_level);
    if (open_node(&options, &io) < 0)
        return EXIT_FAILURE;
    if (!options.command)
        return wg_service_run(io, &options.service);

    return options.command->run(&(struct wg_invocation){
        .io = io,
        .config = &options.service.config,
        .argument = options.argument,
        .json = options.json,
    });
}
