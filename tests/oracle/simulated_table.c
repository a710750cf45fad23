/* Prints the gpu_metrics table of a busy, throttled MI300X on the simulator. */
#include <stdio.h>

#include "sim/simulator.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

static int print_table(unsigned revision, unsigned partitions, uint64_t ms)
{
    const struct wg_sim_scenario scenario = {
        .gpus = { { WG_SIM_MI300X, .metrics_revision = revision, .partitions = partitions,
                    .busy = 0.7, .busy_swing = 0.2, .uptime_ms = 3600000, .error_every_ms = 300,
                    .throttled = { 0, 300, 500 } } },
    };
    struct wg_sim *sim;
    char directory[WG_PATH_SIZE];
    char table[4097];

    int error = wg_sim_new(&scenario, WG_SIM_VIRTUAL_TIME, &sim);
    if (error < 0)
        return error;

    wg_sim_advance(sim, ms * WG_MILLISECOND);
    wg_text_format(directory, sizeof(directory), "sys/bus/pci/devices/%s",
                   wg_sim_gpu_truth(sim, 0).pci);
    ssize_t size =
        wg_read_bytes(wg_sim_io(sim), NULL, directory, "gpu_metrics", table, sizeof(table));
    wg_io_free(wg_sim_io(sim));
    if (size > 0)
        (void)fwrite(table, 1, (size_t)size, stdout);
    return (int)WG_MIN(size, 0);
}

int main(int argc, char **argv)
{
    uint64_t numbers[3];

    for (int i = 0; i < 3; i++) {
        if (argc != 4 || wg_parse_u64(wg_span_of(argv[i + 1]), &numbers[i]) < 0) {
            (void)fprintf(stderr, "usage: %s REVISION PARTITIONS MILLISECONDS\n", argv[0]);
            return 2;
        }
    }

    int error = print_table((unsigned)numbers[0], (unsigned)numbers[1], numbers[2]);
    if (error < 0)
        (void)fprintf(stderr, "%s: %s\n", argv[0], wg_error_text(error));
    return error < 0 || fflush(stdout) != 0;
}
