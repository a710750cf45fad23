/* Reads the memory pools from the driver's own counters. */
#include <errno.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"

/* No pool holds a pebibyte, so such a value is a counter that has gone below zero. */
#define IMPOSSIBLE_BYTES (UINT64_C(1) << 50)

static const struct {
    const char *label;
    const char *size_file;
    const char *used_file;
} pools[] = {
    { "vram", "mem_info_vram_total", "mem_info_vram_used" },
    { "visible_vram", "mem_info_vis_vram_total", "mem_info_vis_vram_used" },
    { "gtt", "mem_info_gtt_total", "mem_info_gtt_used" },
};

struct pool {
    struct wg_attribute size;
    struct wg_attribute used;
    uint64_t size_bytes; /* fixed while the driver is bound; 0 until known */
};

static uint64_t read_size(struct wg_attribute *attribute, struct wg_poll *poll,
                          const char *directory, const char *name, enum wg_content kind)
{
    struct wg_file_content content;
    uint64_t bytes = WG_UNKNOWN;

    if (wg_attribute_read(attribute, poll, directory, name, kind, &content) == 0 &&
        wg_parse_u64(content.text, &bytes) < 0)
        wg_poll_fail(poll, -EBADMSG, directory, name);
    return bytes < IMPOSSIBLE_BYTES ? bytes : WG_UNKNOWN;
}

static void collect_pool(struct wg_context *context, struct wg_poll *poll, size_t index,
                         struct pool *pool)
{
    const char *directory = context->gpu->device.directory;

    if (pool->size_bytes == 0) {
        uint64_t size =
            read_size(&pool->size, poll, directory, pools[index].size_file, WG_CONTENT_RARE_TEXT);

        /* An MI300A has no VRAM of its own: its files say 0 whatever its jobs hold. */
        if (size == 0)
            return;
        if (size != WG_UNKNOWN)
            pool->size_bytes = size;
    }

    uint64_t used =
        read_size(&pool->used, poll, directory, pools[index].used_file, WG_CONTENT_TEXT);
    if (pool->size_bytes > 0) {
        wg_device_add_count(context, WG_READING_MEMORY_SIZE, pool->size_bytes, pools[index].label,
                            NULL);
        if (used > pool->size_bytes)
            used = WG_UNKNOWN;
    }
    wg_device_add_count(context, WG_READING_MEMORY_USED, used, pools[index].label, NULL);
}

static void collect(struct wg_context *context, void *state)
{
    struct pool *states = state;

    if (!wg_admit(context, WG_SOURCE_DRIVER_MEMORY))
        return;

    struct wg_poll poll = wg_device_begin(context);
    for (size_t i = 0; i < WG_ARRAY_LEN(pools); i++)
        collect_pool(context, &poll, i, &states[i]);
    wg_device_end(context, &poll);
}

static void release(struct wg_io *io, void *state)
{
    struct pool *states = state;

    for (size_t i = 0; i < WG_ARRAY_LEN(pools); i++)
        wg_file_close(io, &states[i].used.file);
}

const struct wg_task wg_memory_task = {
    .collector = WG_COLLECTOR_MEMORY,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SENSORS,
    .state_size = sizeof(struct pool) * WG_ARRAY_LEN(pools),
    .collect = collect,
    .release = release,
};
