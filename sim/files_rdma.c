/* Serves the RDMA ports, and the network interfaces of those that are Ethernet. */
#include <errno.h>

#include "sim/tree.h"

#define MOST_LINK_DOWNS 255

static const struct wg_sim_rdma_port *port_at(const struct wg_sim_place *place)
{
    return &place->sim->plan.rdma_ports[place->block];
}

static enum wg_sim_member each_port(struct wg_sim_place *place, size_t index)
{
    if (index >= WG_SIM_MAX_RDMA_PORTS || !place->sim->plan.rdma_ports[index].device)
        return WG_SIM_NO_MORE;
    place->block = index;
    place->number = index;
    place->text = port_at(place)->device;
    return WG_SIM_PRESENT;
}

static bool has_ports(struct wg_sim_place *place)
{
    return place->sim->plan.rdma_ports[0].device != NULL;
}

static bool is_ethernet(struct wg_sim_place *place)
{
    return port_at(place)->ethernet;
}

static bool is_up(const struct wg_sim_place *place)
{
    return !port_at(place)->uncabled && !wg_sim_span_active(&port_at(place)->down, place->now);
}

static int read_state(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, is_up(place) ? "4: ACTIVE\n" : "1: DOWN\n");
    return 0;
}

/* A RoCE driver calls every port that is down disabled. */
static int read_physical_state(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, is_up(place)               ? "5: LinkUp\n"
                            : port_at(place)->ethernet ? "3: Disabled\n"
                                                       : "2: Polling\n");
    return 0;
}

static int read_link_downs(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    uint64_t downs = wg_sim_span_begun(&port_at(place)->down, place->now);

    return wg_sim_print_number(ret, port_at(place)->ethernet ? 0 : WG_MIN(downs, MOST_LINK_DOWNS));
}

static int read_interface_name(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "eth%u\n", place->block);
    return port_at(place)->ethernet ? 0 : -EINVAL;
}

/* A driver turns the carrier off once as it starts. */
static int read_carrier_downs(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, 1 + wg_sim_span_begun(&port_at(place)->down, place->now));
}

static int read_carrier_ups(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, !port_at(place)->uncabled +
                                        wg_sim_span_ended(&port_at(place)->down, place->now));
}

static const struct wg_sim_node counters[] = { { "link_downed", .read = read_link_downs }, { 0 } };
static const struct wg_sim_node interface_names[] = { { "0", .read = read_interface_name }, { 0 } };
static const struct wg_sim_node gid_attributes[] = { { "ndevs", .children = interface_names },
                                                     { 0 } };

static const struct wg_sim_node port[] = {
    { "state", .read = read_state },
    { "phys_state", .read = read_physical_state },
    { "counters", .children = counters },
    { "gid_attrs", .children = gid_attributes },
    { 0 },
};

static const struct wg_sim_node ports[] = { { "1", .children = port }, { 0 } };
static const struct wg_sim_node adapter[] = { { "ports", .children = ports }, { 0 } };
static const struct wg_sim_node adapters[] = {
    { "*", .member = each_port, .children = adapter },
    { 0 },
};

static const struct wg_sim_node interface[] = {
    { "carrier_down_count", .read = read_carrier_downs },
    { "carrier_up_count", .read = read_carrier_ups },
    { "flags", .content = "0x1003\n" },
    { 0 },
};

static const struct wg_sim_node interfaces[] = {
    { "eth#", is_ethernet, each_port, .children = interface },
    { 0 },
};

const struct wg_sim_node wg_sim_rdma_classes[] = {
    { "infiniband", has_ports, .children = adapters },
    { "net", has_ports, .children = interfaces },
    { 0 },
};
