/* Reads the ports below sys/class/infiniband, of InfiniBand and of RoCE alike. A port's state is a
 * query to the adapter's firmware, so any call may block. The caller owns the structs. */
#pragma once

#include "wavegauge/failure.h"

#define WG_RDMA_CLASS "sys/class/infiniband"
#define WG_RDMA_NAME_SIZE 64

struct wg_rdma_port {
    char device[WG_RDMA_NAME_SIZE];
    char number[8];
};

struct wg_rdma_link {
    bool is_up;
    bool was_up;    /* Its counters show that it has had a link, and it is meant to have one. */
    uint64_t downs; /* the kernel's or the adapter's count, or WG_UNKNOWN */
    bool is_kernels_count; /* An interface that is turned off loses its tie to the port. */
};

/* Returns the number of ports, `most` at most. It leaves out a host's virtual functions, which
 * share the link of their physical one. */
int wg_rdma_ports_list(struct wg_io *io, struct wg_rdma_port *ret, size_t most);

int wg_rdma_link_read(struct wg_io *io, const struct wg_rdma_port *port, struct wg_rdma_link *ret,
                      struct wg_failure *failure);
