/* The RDMA ports that have had a link, and how often they have lost it. A port that has never been
 * up is taken to have no cable, and gives no reading. */
#include <math.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/rdma/ports.h"

#define PERIOD_NS (5 * WG_SECOND)
#define LIST_PERIOD_NS (30 * WG_SECOND)
#define MOST_PORTS 64

/* Links bounce while a node that has just booted sets up its network. */
#define BOOT_NS (300 * WG_SECOND)

struct port {
    struct wg_rdma_port name;
    struct wg_rdma_link link; /* the latest that was read */
    bool has_been_up;
    uint64_t downs, last_down_wall_ns;
};

struct state {
    struct port ports[MOST_PORTS];
    size_t count;
    uint64_t listed_ns;
};

static int compare_names(const void *first, const void *second)
{
    const struct wg_rdma_port *a = first, *b = second;
    int order = strverscmp(a->device, b->device);

    return order != 0 ? order : strverscmp(a->number, b->number);
}

/* A port that has gone is forgotten, since it may have been given to a pod or a guest. */
static int list_ports(struct wg_io *io, struct state *state)
{
    struct wg_rdma_port names[MOST_PORTS];
    struct port before[MOST_PORTS];
    size_t count_before = state->count;
    int count = wg_rdma_ports_list(io, names, MOST_PORTS);

    if (count < 0 && count != -ENOENT)
        return count;

    memcpy(before, state->ports, count_before * sizeof(*before));
    state->count = (size_t)WG_MAX(count, 0);
    qsort(names, state->count, sizeof(*names), compare_names);
    for (size_t i = 0; i < state->count; i++) {
        const struct port *known =
            bsearch(&names[i], before, count_before, sizeof(*before), compare_names);

        state->ports[i] = known ? *known : (struct port){ names[i] };
    }
    return 0;
}

/* The adapter's count stops at 255 and can be cleared, and a short drop shows only in the count. */
static uint64_t count_new_downs(const struct wg_rdma_link *before, const struct wg_rdma_link *now)
{
    bool has_grown = before->is_kernels_count == now->is_kernels_count &&
                     before->downs != WG_UNKNOWN && now->downs != WG_UNKNOWN &&
                     now->downs > before->downs;

    return has_grown ? now->downs - before->downs : before->is_up && !now->is_up;
}

static void follow(struct wg_context *context, struct port *port, const struct wg_rdma_link *link)
{
    uint64_t downs = port->has_been_up ? count_new_downs(&port->link, link) : 0;

    if (downs > 0 && context->now_ns > BOOT_NS) {
        port->downs += downs;
        port->last_down_wall_ns = context->io->ops->clock_ns(context->io, WG_CLOCK_WALL);
    }
    port->link = *link;
    port->has_been_up |= link->is_up || link->was_up;
}

static void add_readings(struct wg_run *run, const struct port *port)
{
    const char *device = port->name.device, *number = port->name.number;

    wg_run_add_reading(run, WG_READING_RDMA_PORT_UP, port->link.is_up, device, number);
    wg_run_add_reading(run, WG_READING_RDMA_LINK_DOWNS, (double)port->downs, device, number);
    wg_run_add_reading(run, WG_READING_RDMA_LAST_DOWN,
                       port->downs > 0 ? floor(wg_seconds(port->last_down_wall_ns)) : NAN, device,
                       number);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct state *state = opaque;
    struct wg_failure failure = { 0 };

    if (state->count == 0 || context->now_ns >= state->listed_ns + LIST_PERIOD_NS) {
        int r = list_ports(context->io, state);

        if (r < 0)
            wg_failure_note(&failure, r, WG_RDMA_CLASS, NULL);
        state->listed_ns = context->now_ns;
    }

    for (struct port *port = state->ports; port < state->ports + state->count; port++) {
        struct wg_rdma_link link;

        if (wg_rdma_link_read(context->io, &port->name, &link, &failure) < 0)
            continue;
        follow(context, port, &link);
        if (port->has_been_up)
            add_readings(&context->run, port);
    }

    wg_run_report(&context->run, &failure);
    if (state->count == 0) {
        wg_run_explain(&context->run, WG_CAUSE_NOT_NEEDED, NULL);
        context->period_ns = LIST_PERIOD_NS;
    }
}

const struct wg_task wg_rdma_task = {
    .collector = WG_COLLECTOR_RDMA,
    .thread = WG_THREAD_NODE,
    .for_any_vendor = true,
    .fixed_period_ns = PERIOD_NS,
    .state_size = sizeof(struct state),
    .collect = collect,
};
