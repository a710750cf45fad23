#include "hw/pci/bus.h"

#include <string.h>

#include "wavegauge/text.h"

#define CLASS_VGA 0x030000
#define CLASS_OTHER_DISPLAY 0x038000
#define CLASS_ACCELERATOR 0x120000

/* ATI's chips from before 2006, which servers still use for their consoles. */
#define FIRST_LEGACY_ID 0x3000
#define LAST_LEGACY_ID 0x5fff

static const struct {
    uint16_t id;
    const char *driver;
} vendors[WG_VENDOR_COUNT] = {
    [WG_VENDOR_AMD] = { 0x1002, "amdgpu" },
    [WG_VENDOR_GAUDI] = { 0x1da3, "habanalabs" },
};

const char *wg_vendor_driver(enum wg_vendor vendor)
{
    return vendors[vendor].driver;
}

bool wg_is_pci_address(const char *name)
{
    struct wg_span rest = wg_span_of(name);
    uint64_t part;

    return rest.size < WG_PCI_SIZE && wg_span_take_hex(&rest, &part) == 0 &&
           wg_span_skip(&rest, ":") && wg_span_take_hex(&rest, &part) == 0 &&
           wg_span_skip(&rest, ":") && wg_span_take_hex(&rest, &part) == 0 &&
           wg_span_skip(&rest, ".") && wg_span_take_u64(&rest, &part) == 0 && rest.size == 0;
}

int wg_fingerprint_entry(void *fingerprint, const struct wg_io_entry *entry)
{
    *(uint64_t *)fingerprint += wg_mix(wg_mix(entry->inode) + wg_text_hash(entry->name));
    return 0;
}

struct scan {
    struct wg_io *io;
    struct wg_bus *bus;
    struct wg_failure *failure;
    int error;
};

/* Returns 0 for a device that has just been removed, and after a failure. */
static uint64_t read_id(struct scan *scan, const char *directory, const char *name)
{
    uint64_t id = 0;
    int r = wg_read_hex(scan->io, NULL, directory, name, &id);

    if (r < 0 && !wg_error_is_gone(r)) {
        wg_failure_note(scan->failure, r, directory, name);
        scan->error = r;
    }
    return id;
}

/* These are the classes that amdgpu asks the kernel for. They leave out a card's bridges and its
 * sound function. A host's virtual functions wait for guests, so they need no driver. */
static bool is_gpu(struct scan *scan, const char *directory, enum wg_vendor vendor)
{
    uint64_t class = read_id(scan, directory, "class");

    if (class != CLASS_VGA && class != CLASS_OTHER_DISPLAY && class != CLASS_ACCELERATOR)
        return false;

    uint64_t device = read_id(scan, directory, "device");
    return (vendor != WG_VENDOR_AMD || device < FIRST_LEGACY_ID || device > LAST_LEGACY_ID) &&
           wg_exists(scan->io, directory, "physfn") < 0;
}

static int add_if_gpu(void *context, const struct wg_io_entry *entry)
{
    struct scan *scan = context;
    struct wg_bus *bus = scan->bus;
    char directory[WG_PATH_SIZE];

    if (!wg_is_pci_address(entry->name))
        return 0;

    wg_text_format(directory, sizeof(directory), WG_PCI_DEVICES "/%s", entry->name);
    uint64_t id = read_id(scan, directory, "vendor");

    for (enum wg_vendor vendor = 0; vendor < WG_VENDOR_COUNT; vendor++) {
        if (id == vendors[vendor].id && bus->count < WG_MAX_GPUS &&
            is_gpu(scan, directory, vendor)) {
            wg_text_copy(bus->gpus[bus->count].pci, WG_PCI_SIZE, entry->name);
            bus->gpus[bus->count++].vendor = vendor;
        }
    }
    return 0;
}

int wg_bus_scan(struct wg_io *io, struct wg_bus *bus, struct wg_failure *failure)
{
    struct scan scan = { io, bus, failure, 0 };
    uint64_t fingerprint = 0;

    int r = wg_list(io, WG_PCI_DEVICES, NULL, wg_fingerprint_entry, &fingerprint);
    if (r == 0 && fingerprint == bus->fingerprint)
        return 0;

    *bus = (struct wg_bus){ 0 };
    if (r == 0)
        r = wg_list(io, WG_PCI_DEVICES, NULL, add_if_gpu, &scan);
    if (r < 0 && r != -ENOENT) {
        wg_failure_note(failure, r, WG_PCI_DEVICES, NULL);
        return r;
    }
    if (r == 0 && scan.error == 0)
        bus->fingerprint = fingerprint;
    return scan.error;
}

enum wg_binding wg_bus_binding(struct wg_io *io, const char *pci, enum wg_vendor vendor,
                               char ret_driver[WG_DRIVER_NAME_SIZE])
{
    const char *ours = vendors[vendor].driver;
    char path[WG_PATH_SIZE], target[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), WG_PCI_DEVICES "/%s/driver", pci);
    if (io->ops->readlink(io, path, target, sizeof(target)) == 0) {
        wg_text_copy(ret_driver, WG_DRIVER_NAME_SIZE, basename(target));
        return strcmp(ret_driver, ours) == 0 ? WG_BINDING_OURS : WG_BINDING_OTHER;
    }

    /* An override keeps the device for another driver, which may not be loaded yet. */
    wg_text_format(path, sizeof(path), WG_PCI_DEVICES "/%s", pci);
    if (wg_read_text(io, NULL, path, "driver_override", ret_driver, WG_DRIVER_NAME_SIZE) == 0 &&
        ret_driver[0] && strcmp(ret_driver, "(null)") != 0 && strcmp(ret_driver, ours) != 0)
        return WG_BINDING_OTHER;
    return wg_exists(io, path, NULL) == -ENOENT ? WG_BINDING_GONE : WG_BINDING_NONE;
}
