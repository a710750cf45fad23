/* Reads one DRM client of amdgpu from proc/PID/fdinfo/FD, into plain data. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

struct wg_fdinfo {
    char pci[WG_PCI_SIZE];
    struct wg_record_client client; /* without `gpu` and `partition` */
    bool id_is_pasid;               /* the kernel gives no client id, so the PASID stands in */
};

/* Returns 0, -ENODEV for a descriptor that is not amdgpu's, or -EBADMSG if the text does not say
 * which client of which GPU it is. A malformed figure is WG_UNKNOWN. */
int wg_fdinfo_parse(struct wg_span text, struct wg_fdinfo *ret);

/* On Linux 6.1 and 6.12 this locks the client's page directory, so it can block. */
int wg_fdinfo_read(struct wg_io *io, uint32_t pid, uint32_t fd, struct wg_fdinfo *ret);
