/* The PCI bus says which GPUs a node should have, whether or not a driver has taken them. All that
 * is read here comes from the kernel's memory, so no device is touched. */
#pragma once

#include "wavegauge/file.h"
#include "wavegauge/records.h"

#define WG_PCI_DEVICES "sys/bus/pci/devices"
#define WG_DRIVER_NAME_SIZE 64

struct wg_bus_gpu {
    char pci[WG_PCI_SIZE];
    enum wg_vendor vendor;
};

/* All zeroes has not been scanned. It owns no memory. */
struct wg_bus {
    uint64_t fingerprint;
    struct wg_bus_gpu gpus[WG_MAX_GPUS];
    size_t count;
};

const char *wg_vendor_driver(enum wg_vendor vendor);
bool wg_is_pci_address(const char *name);

/* Adds an entry of a listing to the uint64_t at `fingerprint`. The order does not matter. */
int wg_fingerprint_entry(void *fingerprint, const struct wg_io_entry *entry);

/* Lists the devices that one of our drivers could take. A server has hundreds of others, so they
 * are looked at again only when the bus has changed. A failure is noted too. */
int wg_bus_scan(struct wg_io *io, struct wg_bus *bus, struct wg_failure *failure);

/* Says who has the device now, and names any other driver. What cannot be read counts as no driver.
 */
enum wg_binding wg_bus_binding(struct wg_io *io, const char *pci, enum wg_vendor vendor,
                               char ret_driver[WG_DRIVER_NAME_SIZE]);
