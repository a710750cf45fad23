#include "hw/rdma/ports.h"

#include <net/if.h>
#include <string.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* The kernel's numbers for a port's logical and physical states. */
#define STATE_ACTIVE 4
#define STATE_ACTIVE_DEFER 5
#define PHYSICAL_DISABLED 3

struct listing {
    struct wg_io *io;
    struct wg_rdma_port *ports;
    size_t count, most;
    const char *device;
};

static int visit_port(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;
    struct wg_rdma_port *port = &listing->ports[listing->count];

    if (listing->count < listing->most &&
        wg_text_copy(port->device, sizeof(port->device), listing->device) &&
        wg_text_copy(port->number, sizeof(port->number), entry->name))
        listing->count++;
    return 0;
}

static int visit_device(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;
    char directory[WG_PATH_SIZE];

    listing->device = entry->name;
    wg_text_format(directory, sizeof(directory), WG_RDMA_CLASS "/%s", entry->name);
    if (wg_exists(listing->io, directory, "device/physfn") == 0)
        return 0;

    int r = wg_list(listing->io, directory, "ports", visit_port, listing);
    return wg_error_is_gone(r) ? 0 : r;
}

int wg_rdma_ports_list(struct wg_io *io, struct wg_rdma_port *ret, size_t most)
{
    struct listing listing = { io, ret, .most = most };
    int r = io->ops->list(io, WG_RDMA_CLASS, visit_device, &listing);

    return r < 0 ? r : (int)listing.count;
}

/* Such a file reads "4: ACTIVE". */
static int read_state(struct wg_io *io, const char *directory, const char *name, uint64_t *ret)
{
    char text[64];
    int r = wg_read_text(io, NULL, directory, name, text, sizeof(text));
    struct wg_span rest = wg_span_of(r < 0 ? "" : text);

    if (r < 0)
        return r;
    return wg_span_take_u64(&rest, ret) == 0 && wg_span_skip(&rest, ": ") ? 0 : -EBADMSG;
}

/* A RoCE port's link is that of its network interface, whose counts are in the kernel's memory. */
static void read_interface(struct wg_io *io, const char *name, struct wg_rdma_link *link)
{
    char directory[WG_PATH_SIZE];
    uint64_t ups, flags;

    wg_text_format(directory, sizeof(directory), "sys/class/net/%s", name);
    wg_read_u64(io, NULL, directory, "carrier_down_count", &link->downs);
    link->is_kernels_count = true;
    link->was_up = !link->is_up &&
                   wg_read_u64(io, NULL, directory, "carrier_up_count", &ups) == 0 && ups > 0 &&
                   wg_read_hex(io, NULL, directory, "flags", &flags) == 0 && flags & IFF_UP;
}

static void read_infiniband(struct wg_io *io, const char *directory, struct wg_rdma_link *link)
{
    uint64_t physical;

    link->was_up = wg_read_u64(io, NULL, directory, "counters/link_downed", &link->downs) == 0 &&
                   link->downs > 0 && !link->is_up &&
                   read_state(io, directory, "phys_state", &physical) == 0 &&
                   physical != PHYSICAL_DISABLED;
}

int wg_rdma_link_read(struct wg_io *io, const struct wg_rdma_port *port, struct wg_rdma_link *ret,
                      struct wg_failure *failure)
{
    char directory[WG_PATH_SIZE], interface[IF_NAMESIZE + 2];
    uint64_t state;

    wg_text_format(directory, sizeof(directory), WG_RDMA_CLASS "/%s/ports/%s", port->device,
                   port->number);
    int r = read_state(io, directory, "state", &state);
    if (r < 0) {
        if (!wg_error_is_gone(r))
            wg_failure_note(failure, r, directory, "state");
        return r;
    }

    *ret = (struct wg_rdma_link){ .is_up = state == STATE_ACTIVE || state == STATE_ACTIVE_DEFER,
                                  .downs = WG_UNKNOWN };
    if (wg_read_text(io, NULL, directory, "gid_attrs/ndevs/0", interface, sizeof(interface)) == 0 &&
        !strchr(interface, '/'))
        read_interface(io, interface, ret);
    else
        read_infiniband(io, directory, ret);
    return 0;
}
