#include "hw/kfd/topology.h"

#include <errno.h>
#include <string.h>

#include "hw/gfx/generation.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define MOST_NODES 2048
#define FUNCTION_BITS 7U

/* The heap types of VRAM that the CPU can and cannot map. */
#define HEAP_PUBLIC 1
#define HEAP_PRIVATE 2
#define IMPOSSIBLE_BYTES (UINT64_C(1) << 50)

#define PROPERTY(name, most)                                                                       \
    {                                                                                              \
#name, offsetof(struct wg_kfd_properties, name), most                                      \
    }

static const struct {
    const char *name;
    size_t offset;
    uint64_t most;
} properties[] = {
    PROPERTY(simd_count, 1 << 16),        PROPERTY(simd_per_cu, 64),
    PROPERTY(max_waves_per_simd, 256),    PROPERTY(array_count, 256),
    PROPERTY(simd_arrays_per_engine, 16), PROPERTY(num_xcc, WG_MAX_XCCS),
    PROPERTY(gfx_target_version, 999999), PROPERTY(domain, UINT32_MAX),
    PROPERTY(location_id, UINT16_MAX),    PROPERTY(drm_render_minor, 1 << 20),
    PROPERTY(num_cp_queues, 256),         PROPERTY(num_sdma_engines, 256),
    PROPERTY(num_sdma_xgmi_engines, 256), PROPERTY(num_sdma_queues_per_engine, 256),
};

static uint32_t or_else(uint64_t property, uint32_t fallback)
{
    return property == WG_UNKNOWN ? fallback : (uint32_t)property;
}

static bool has_required_properties(const struct wg_kfd_properties *found)
{
    const struct wg_generation *generation =
        wg_generation_find(or_else(found->gfx_target_version, 0));

    return found->location_id != WG_UNKNOWN && found->drm_render_minor != WG_UNKNOWN &&
           found->num_cp_queues != WG_UNKNOWN &&
           (found->num_xcc != WG_UNKNOWN || !generation || !generation->partitionable);
}

int wg_kfd_parse_properties(struct wg_span text, struct wg_kfd_properties *ret)
{
    struct wg_kfd_properties found;
    struct wg_span line, key;

    if (text.size == 0)
        return -ENODATA;
    if (text.data[text.size - 1] != '\n')
        return -EBADMSG;

    memset(&found, 0xff, sizeof(found));
    while (wg_span_next_line(&text, &line)) {
        if (!wg_span_next_word(&line, &key))
            continue;
        for (size_t i = 0; i < WG_ARRAY_LEN(properties); i++) {
            uint64_t *value = (uint64_t *)((char *)&found + properties[i].offset);

            if (wg_span_equals(key, properties[i].name) &&
                (wg_parse_u64(line, value) < 0 || *value > properties[i].most))
                return -EBADMSG;
        }
    }

    if (found.simd_count == WG_UNKNOWN ||
        (found.simd_count > 0 && !has_required_properties(&found)))
        return -EBADMSG;
    *ret = found;
    return 0;
}

uint64_t wg_kfd_parse_vram_size(struct wg_span text)
{
    uint64_t heap = 0, size = 0;
    struct wg_span line;

    if (text.size == 0 || text.data[text.size - 1] != '\n')
        return 0;
    while (wg_span_next_line(&text, &line)) {
        if (wg_span_skip(&line, "heap_type "))
            (void)wg_parse_u64(line, &heap);
        else if (wg_span_skip(&line, "size_in_bytes "))
            (void)wg_parse_u64(line, &size);
    }
    return (heap == HEAP_PUBLIC || heap == HEAP_PRIVATE) && size < IMPOSSIBLE_BYTES ? size : 0;
}

struct scan {
    struct wg_io *io;
    struct wg_failure *failure;
    struct wg_device *devices;
    size_t device_count;

    bool listed[MOST_NODES];
    struct wg_buffer text;
    struct wg_device *previous; /* the owner of the last node */
    int32_t next_index;
};

static int list_node(void *context, const struct wg_io_entry *entry)
{
    struct scan *scan = context;
    uint64_t node;

    if (wg_parse_u64(wg_span_of(entry->name), &node) < 0)
        return 0;
    if (node >= MOST_NODES)
        return -EFBIG;
    scan->listed[node] = true;
    return 0;
}

static void format_address(const struct wg_kfd_properties *node, uint32_t function,
                           char ret[WG_PCI_SIZE])
{
    uint32_t location = (uint32_t)node->location_id;

    wg_text_format(ret, WG_PCI_SIZE, "%04x:%02x:%02x.%u", or_else(node->domain, 0), location >> 8,
                   location >> 3 & 0x1f, function);
}

static struct wg_device *find_device(struct scan *scan, const char *pci)
{
    for (size_t i = 0; i < scan->device_count; i++)
        if (scan->devices[i].vendor == WG_VENDOR_AMD && strcmp(scan->devices[i].pci, pci) == 0)
            return &scan->devices[i];
    return NULL;
}

/* A partition's number is ORed into the function bits of its address, which may then be that of
 * another device. The render node tells a first partition; the others follow it in KFD's order. */
static struct wg_device *find_owner(struct scan *scan, const struct wg_kfd_properties *node,
                                    size_t *ret_partition)
{
    uint32_t function = node->location_id & FUNCTION_BITS;
    char pci[WG_PCI_SIZE];

    format_address(node, function, pci);
    struct wg_device *device = find_device(scan, pci);
    if (device && device->partition_count == 0 &&
        (function == 0 || device->render_minor < 0 ||
         (uint64_t)device->render_minor == node->drm_render_minor)) {
        *ret_partition = 0;
        return device;
    }

    format_address(node, 0, pci);
    device = scan->previous;
    if (!device || strncmp(device->pci, pci, strlen(pci) - 1) != 0)
        device = find_device(scan, pci);
    if (device)
        *ret_partition = strcmp(device->pci, pci) == 0 ? function : device->partition_count;
    return device;
}

static uint32_t quotient(uint32_t dividend, uint32_t divisor)
{
    return divisor > 0 ? dividend / divisor : 0;
}

static struct wg_record_partition describe(const struct wg_kfd_properties *node)
{
    uint32_t xccs = or_else(node->num_xcc, 1);
    uint32_t simds_per_unit = or_else(node->simd_per_cu, 0);
    uint32_t sdma_queues = or_else(node->num_sdma_queues_per_engine, 0);

    return (struct wg_record_partition){
        .render_minor = (uint32_t)node->drm_render_minor,
        .xccs = xccs,
        .shader_engines = quotient(or_else(node->array_count, 0),
                                   or_else(node->simd_arrays_per_engine, 0) * xccs),
        .compute_units = quotient((uint32_t)node->simd_count, simds_per_unit),
        .waves_per_unit = simds_per_unit * or_else(node->max_waves_per_simd, 0),
        .queue_slots[WG_QUEUE_COMPUTE] = (uint32_t)node->num_cp_queues,
        .queue_slots[WG_QUEUE_SDMA] = or_else(node->num_sdma_engines, 0) * sdma_queues,
        .queue_slots[WG_QUEUE_SDMA_XGMI] = or_else(node->num_sdma_xgmi_engines, 0) * sdma_queues,
    };
}

/* Only a chip that can be partitioned needs this, since for others the GPU's own files say the
 * same. Nothing else builds on it, so a failure only leaves the size unknown. */
static uint64_t read_vram_size(struct scan *scan, const struct wg_device *device,
                               const char *directory)
{
    if (!device->generation || !device->generation->partitionable ||
        wg_read_all(scan->io, directory, "mem_banks/0/properties", 4096, &scan->text) < 0)
        return 0;
    return wg_kfd_parse_vram_size(wg_buffer_span(&scan->text));
}

static int add_partition(struct scan *scan, const char *directory,
                         const struct wg_kfd_properties *node, uint32_t gpu_id)
{
    size_t number = 0;
    struct wg_device *device = find_owner(scan, node, &number);

    /* A node without a device is being bound or unbound just now. */
    if (!device || number >= WG_MAX_PARTITIONS ||
        (device->partition_count > 0 &&
         device->partitions[device->partition_count - 1].partition >= number))
        return -EAGAIN;

    if (device->partition_count == 0) {
        device->index = scan->next_index++;
        device->gfx_target = or_else(node->gfx_target_version, 0);
        device->generation = wg_generation_find(device->gfx_target);
        device->sdma_slots = or_else(node->num_sdma_queues_per_engine, 0);
    }

    struct wg_record_partition *partition = &device->partitions[device->partition_count++];
    *partition = describe(node);
    partition->gpu_id = gpu_id;
    partition->partition = (uint8_t)number;
    partition->memory_bytes = read_vram_size(scan, device, directory);
    scan->previous = device;
    return 0;
}

static int fail(struct scan *scan, int error, const char *directory, const char *name)
{
    wg_failure_note(scan->failure, error, directory, name);
    return error;
}

static int read_node(struct scan *scan, const char *directory)
{
    struct wg_kfd_properties node;
    uint64_t gpu_id;

    int r = wg_read_all(scan->io, directory, "properties", 4096, &scan->text);
    if (r >= 0)
        r = wg_kfd_parse_properties(wg_buffer_span(&scan->text), &node);
    if (r < 0)
        return fail(scan, r, directory, "properties");
    if (node.simd_count == 0)
        return 0; /* a CPU */

    r = wg_read_u64(scan->io, NULL, directory, "gpu_id", &gpu_id);
    if (r < 0 || gpu_id > UINT32_MAX)
        return fail(scan, r < 0 ? r : -ERANGE, directory, "gpu_id");

    /* A node shows before its id is filled in. */
    return gpu_id == 0 ? -EAGAIN : add_partition(scan, directory, &node, (uint32_t)gpu_id);
}

int wg_kfd_read_topology(struct wg_io *io, struct wg_device *devices, size_t device_count,
                         struct wg_failure *failure)
{
    struct scan scan = {
        .io = io, .failure = failure, .devices = devices, .device_count = device_count
    };
    char families[WG_MAX_GPUS][24] = { 0 };
    int error = 0;

    int r = wg_list(io, WG_KFD_TOPOLOGY, "nodes", list_node, &scan);
    if (r < 0)
        return r == -ENOENT ? 0 : fail(&scan, r, WG_KFD_TOPOLOGY, "nodes");

    for (size_t node = 0; node < MOST_NODES; node++) {
        char directory[64];
        int32_t index = scan.next_index;

        if (!scan.listed[node])
            continue;
        wg_text_format(directory, sizeof(directory), WG_KFD_TOPOLOGY "/nodes/%zu", node);
        r = read_node(&scan, directory);
        error = error < 0 ? error : r;

        /* Only a few old chips need their name, so a failure leaves it empty. */
        if (scan.next_index > index)
            (void)wg_read_text(io, NULL, directory, "name", families[index], sizeof(*families));
    }
    wg_buffer_free(&scan.text);

    for (size_t i = 0; i < device_count; i++)
        if (devices[i].partition_count > 0)
            wg_kfd_read_scheduling(io, &devices[i], families[devices[i].index], failure);
    return error;
}
