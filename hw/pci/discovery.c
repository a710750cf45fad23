#include "hw/pci/discovery.h"

#include <errno.h>
#include <string.h>

#include "hw/gfx/regs2.h"
#include "hw/kfd/topology.h"
#include "wavegauge/text.h"

#define DRIVERS "sys/bus/pci/drivers"
#define DEFAULT_AUTOSUSPEND_MS 5000
#define LONGEST_AUTOSUSPEND_MS (24 * 3600 * 1000)

uint64_t wg_discovery_fingerprint(struct wg_io *io, struct wg_generation_id *generation_id)
{
    /* If the file has gone, the topology has changed. After a failed read the last value stands. */
    if (wg_error_is_gone(wg_read_u64(io, &generation_id->file, WG_KFD_TOPOLOGY, "generation_id",
                                     &generation_id->value)))
        generation_id->value = 0;

    uint64_t fingerprint = generation_id->value;
    for (enum wg_vendor vendor = 0; vendor < WG_VENDOR_COUNT; vendor++)
        (void)wg_list(io, DRIVERS, wg_vendor_driver(vendor), wg_fingerprint_entry, &fingerprint);
    return fingerprint;
}

struct listing {
    struct wg_discovery *discovery;
    enum wg_vendor vendor;
};

static int add_device(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;
    struct wg_discovery *discovery = listing->discovery;

    if (!wg_is_pci_address(entry->name))
        return 0;
    if (discovery->count == WG_MAX_GPUS)
        return -EFBIG;

    int r = wg_reserve(&discovery->devices, &discovery->capacity, discovery->count + 1,
                       sizeof(*discovery->devices));
    if (r < 0)
        return r;

    struct wg_device *device = &discovery->devices[discovery->count++];
    *device = (struct wg_device){
        .vendor = listing->vendor,
        .inode = entry->inode,
        .card = -1,
        .render_minor = -1,
        .index = -1,
        .register_file_error = -ENOENT,
    };
    wg_text_copy(device->pci, sizeof(device->pci), entry->name);
    wg_text_format(device->directory, sizeof(device->directory), WG_PCI_DEVICES "/%s", entry->name);
    return 0;
}

static void take_minor(const char *name, const char *prefix, int32_t *minor)
{
    uint32_t number;

    if (wg_parse_numbered_name(name, prefix, &number) && number <= INT32_MAX)
        *minor = (int32_t)number;
}

static int add_node(void *context, const struct wg_io_entry *entry)
{
    struct wg_device *device = context;

    take_minor(entry->name, device->vendor == WG_VENDOR_AMD ? "card" : "accel", &device->card);
    take_minor(entry->name, "renderD", &device->render_minor);
    return 0;
}

/* A guest has no physfn link, so only its id tells for certain. */
static bool is_virtual_id(uint16_t device_id)
{
    static const uint16_t ids[] = {
        0x686c,                         /* MI25, V340 */
        0x74b5, 0x74b6, 0x74b9, 0x74bd, /* MI300X, MI308X, MI325X, MI300X HF */
        0x75b0, 0x75b3,                 /* MI350X, MI355X */
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(ids); i++)
        if (ids[i] == device_id)
            return true;
    return false;
}

/* The driver creates neither pm_metrics nor pcie_bw for a virtual function. Reading pcie_bw would
 * reprogram counters and sleep, so only its presence is looked at. */
static enum wg_function find_function(struct wg_io *io, const struct wg_device *device)
{
    const char *directory = device->directory;

    if (is_virtual_id(device->device_id) || wg_exists(io, directory, "physfn") == 0)
        return WG_FUNCTION_VIRTUAL;
    if (wg_exists(io, directory, "pm_metrics") == 0 || wg_exists(io, directory, "pcie_bw") == 0)
        return WG_FUNCTION_PHYSICAL;
    return WG_FUNCTION_UNKNOWN;
}

/* Under lockdown AMD's own driver still creates the file, and refuses to open it. Opening it
 * touches no register. */
static int try_register_file(struct wg_io *io, const struct wg_device *device)
{
    int r = wg_exists(io, device->debugfs, WG_REGS2_FILE);
    if (r < 0)
        return r;

    int handle = wg_open(io, device->debugfs, WG_REGS2_FILE);
    if (handle >= 0)
        io->ops->close(io, handle);
    return handle == -EPERM ? handle : 0;
}

/* Returns false while the driver is still setting the device up. */
static bool describe_device(struct wg_io *io, struct wg_device *device)
{
    int64_t delay_ms = DEFAULT_AUTOSUSPEND_MS;
    uint64_t id;

    if (wg_read_hex(io, NULL, device->directory, "device", &id) == 0)
        device->device_id = (uint16_t)id;
    if (device->vendor != WG_VENDOR_AMD) {
        int r = wg_list(io, device->directory, "accel", add_node, device);

        return r == 0 || r == -ENOENT;
    }

    (void)wg_list(io, device->directory, "drm", add_node, device);
    (void)wg_read_i64(io, NULL, device->directory, "power/autosuspend_delay_ms", &delay_ms);
    device->autosuspend_ns =
        (uint64_t)WG_MIN(WG_MAX(delay_ms, 0), LONGEST_AUTOSUSPEND_MS) * WG_MILLISECOND;
    device->function = find_function(io, device);
    device->has_partition_modes =
        wg_exists(io, device->directory, "current_compute_partition") == 0;
    device->counts_errors = wg_exists(io, device->directory, "ras") == 0;
    if (device->card < 0)
        return false;

    wg_text_format(device->debugfs, sizeof(device->debugfs), "sys/kernel/debug/dri/%d",
                   device->card);
    device->register_file_error = try_register_file(io, device);
    return true;
}

static int note_radeon_gpu(void *context, const struct wg_io_entry *entry)
{
    struct wg_discovery *discovery = context;

    if (wg_is_pci_address(entry->name) && !discovery->radeon_gpu[0])
        wg_text_copy(discovery->radeon_gpu, sizeof(discovery->radeon_gpu), entry->name);
    return 0;
}

static int compare_devices(const void *a, const void *b)
{
    return strcmp(((const struct wg_device *)a)->pci, ((const struct wg_device *)b)->pci);
}

bool wg_device_is_unchanged(const struct wg_device *a, const struct wg_device *b)
{
    if (strcmp(a->pci, b->pci) != 0 || a->inode != b->inode || a->vendor != b->vendor ||
        a->card != b->card || a->partition_count != b->partition_count)
        return false;
    for (size_t i = 0; i < a->partition_count; i++)
        if (a->partitions[i].gpu_id != b->partitions[i].gpu_id)
            return false;
    return true;
}

/* The discovery table is half of a scan's files, and is fixed while the driver is bound. */
static void find_addresses(struct wg_io *io, struct wg_device *device,
                           const struct wg_discovery *earlier)
{
    for (size_t i = 0; i < earlier->count; i++) {
        const struct wg_device *known = &earlier->devices[i];

        if (wg_device_is_unchanged(known, device) && known->generation == device->generation &&
            known->gc_base_count > 0 && known->gc_version != 0 &&
            (known->sdma_base_count > 0 || !known->generation->sdma)) {
            device->gc_version = known->gc_version;
            device->gc_base_count = known->gc_base_count;
            memcpy(device->gc_bases, known->gc_bases, sizeof(device->gc_bases));
            device->sdma_base_count = known->sdma_base_count;
            memcpy(device->sdma_bases, known->sdma_bases, sizeof(device->sdma_bases));
            return;
        }
    }
    wg_discover_addresses(io, device);
}

/* KFD declines some consumer GPUs, and a kernel may be built without it. A server's GPU must have a
 * node, and so must any GPU whose twin has one. */
static bool lacks_kfd_node(struct wg_io *io, const struct wg_discovery *discovery,
                           const struct wg_device *device)
{
    if (device->vendor != WG_VENDOR_AMD || device->partition_count > 0)
        return false;
    for (size_t i = 0; i < discovery->count && device->device_id != 0; i++)
        if (discovery->devices[i].device_id == device->device_id &&
            discovery->devices[i].partition_count > 0)
            return true;
    return device->counts_errors && wg_exists(io, WG_KFD_TOPOLOGY, "nodes") == 0;
}

static void release_discovery(struct wg_discovery *discovery)
{
    free(discovery->devices);
}

int wg_discover(struct wg_io *io, struct wg_discovery *discovery, struct wg_failure *failure)
{
    WG_CLEANUP(release_discovery) struct wg_discovery earlier = *discovery;

    *discovery =
        (struct wg_discovery){ .complete = true, .skips_addresses = earlier.skips_addresses };
    for (enum wg_vendor vendor = 0; vendor < WG_VENDOR_COUNT; vendor++) {
        struct listing listing = { discovery, vendor };
        int r = wg_list(io, DRIVERS, wg_vendor_driver(vendor), add_device, &listing);

        if (r == -EFBIG) {
            discovery->too_many = true;
            discovery->complete = false;
        } else if (r < 0 && r != -ENOENT) {
            wg_failure_note(failure, r, DRIVERS, wg_vendor_driver(vendor));
            return r;
        }
    }
    (void)wg_list(io, DRIVERS, "radeon", note_radeon_gpu, discovery);
    if (discovery->count == 0)
        return 0;

    qsort(discovery->devices, discovery->count, sizeof(*discovery->devices), compare_devices);
    for (size_t i = 0; i < discovery->count; i++)
        discovery->complete &= describe_device(io, &discovery->devices[i]);
    discovery->complete &=
        wg_kfd_read_topology(io, discovery->devices, discovery->count, failure) == 0;

    for (size_t i = 0; i < discovery->count; i++) {
        struct wg_device *device = &discovery->devices[i];

        device->lacks_kfd_node = lacks_kfd_node(io, discovery, device);
        if (device->vendor == WG_VENDOR_AMD && !discovery->skips_addresses)
            find_addresses(io, device, &earlier);
    }
    return 0;
}
