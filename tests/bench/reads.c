/* Counts what each collector asks of the driver in a second, on a simulated node in virtual time.
 */
#include <stdio.h>
#include <string.h>

#include "daemon/ring/channels.h"
#include "daemon/sampler/sampler.h"
#include "daemon/service/receiver.h"
#include "sim/simulator.h"

#define WARM_UP_NS (600 * WG_SECOND)
#define COUNTED_NS (600 * WG_SECOND)

enum kind {
    DRIVER_READS,
    REGISTERS,
    IOCTLS,
    LOOKUPS,
    PROC,
    KIND_COUNT
};

static struct {
    struct wg_io_wrapper wrapper;
    struct wg_rings *rings;
    enum kind kind_of_handle[WG_SIM_MAX_HANDLES];
    uint64_t counts[WG_COLLECTOR_COUNT + 1][KIND_COUNT];
} counter;

#define INNER(call, ...) counter.wrapper.inner->ops->call(counter.wrapper.inner, __VA_ARGS__)

/* Seen from the end of time, whichever collector is running is stuck. */
static void count(enum kind kind, uint64_t amount)
{
    enum wg_collector running = WG_COLLECTOR_COUNT;

    for (size_t i = 0; i < WG_CHANNEL_COUNT && running == WG_COLLECTOR_COUNT; i++)
        running = wg_channel_stuck(wg_rings_channel(counter.rings, i), UINT64_MAX);
    counter.counts[running][kind] += amount;
}

static enum kind kind_of(const char *path, enum kind otherwise)
{
    return strncmp(path, "proc", 4) == 0 ? PROC : otherwise;
}

static int count_open(struct wg_io *io, const char *path)
{
    int handle = INNER(open, path);

    (void)io;
    count(kind_of(path, LOOKUPS), 1);
    if (handle >= 0)
        counter.kind_of_handle[handle] =
            kind_of(path, strstr(path, "amdgpu_regs2") ? REGISTERS : DRIVER_READS);
    return handle;
}

static ssize_t count_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    enum kind kind = counter.kind_of_handle[handle];

    (void)io;
    count(kind, kind == REGISTERS ? size / sizeof(uint32_t) : offset == 0);
    return INNER(pread, handle, ret, size, offset);
}

static int count_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    (void)io;
    count(IOCTLS, 1);
    return INNER(ioctl, handle, request, argument);
}

static int count_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query, void *ret,
                       size_t size)
{
    (void)io;
    count(IOCTLS, 1);
    return INNER(drm_query, handle, query, ret, size);
}

static int count_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    (void)io;
    count(kind_of(path, LOOKUPS), 1);
    return INNER(list, path, visit, context);
}

static int count_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    (void)io;
    count(kind_of(path, LOOKUPS), 1);
    return INNER(stat, path, ret);
}

static int count_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    (void)io;
    count(kind_of(path, LOOKUPS), 1);
    return INNER(readlink, path, ret, size);
}

static void run_until(struct wg_sim *sim, struct wg_sampler *sampler, struct wg_receiver *receiver,
                      uint64_t elapsed_ns)
{
    while (wg_sim_elapsed_ns(sim) < elapsed_ns) {
        uint64_t next_ns = wg_sampler_step(sampler);

        wg_receiver_poll(receiver);
        wg_sim_advance(sim, next_ns - wg_io_now(wg_sim_io(sim)));
    }
}

static void print_table(void)
{
    printf("| Collector | Driver files read | Registers read | ioctls | Opens and listings | Calls "
           "in /proc |\n"
           "| --- | ---: | ---: | ---: | ---: | ---: |\n");
    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        static const uint64_t nothing[KIND_COUNT];

        if (memcmp(counter.counts[collector], nothing, sizeof(nothing)) == 0)
            continue;
        printf("| `%s` |", wg_collector_name(collector));
        for (size_t kind = 0; kind < KIND_COUNT; kind++)
            printf(" %.1f |", (double)counter.counts[collector][kind] / wg_seconds(COUNTED_NS));
        printf("\n");
    }
}

int main(int argc, char **argv)
{
    const struct wg_sim_scenario *scenario = argc == 2 ? wg_sim_scenario_find(argv[1]) : NULL;
    struct wg_config config = wg_config_default();
    struct wg_io_ops *ops = &counter.wrapper.ops;
    struct wg_io *io = &counter.wrapper.io;
    struct wg_sampler *sampler;
    struct wg_receiver *receiver;
    struct wg_sim *sim;

    if (!scenario) {
        (void)fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
        return 2;
    }
    if (wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim) < 0 || wg_rings_new(&counter.rings) < 0)
        return EXIT_FAILURE;

    wg_io_wrapper_init(&counter.wrapper, wg_sim_io(sim));
    ops->open = count_open;
    ops->pread = count_pread;
    ops->ioctl = count_ioctl;
    ops->drm_query = count_query;
    ops->list = count_list;
    ops->stat = count_stat;
    ops->readlink = count_readlink;
    if (wg_sampler_new(io, &config, counter.rings, &sampler) < 0 ||
        wg_receiver_new(io, &config, counter.rings, &receiver) < 0)
        return EXIT_FAILURE;

    run_until(sim, sampler, receiver, WARM_UP_NS);
    memset(counter.counts, 0, sizeof(counter.counts));
    run_until(sim, sampler, receiver, WARM_UP_NS + COUNTED_NS);
    print_table();

    wg_receiver_free(receiver);
    wg_sampler_free(sampler);
    wg_rings_free(counter.rings);
    wg_io_free(wg_sim_io(sim));
    return EXIT_SUCCESS;
}
