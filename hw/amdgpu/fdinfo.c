#include "hw/amdgpu/fdinfo.h"

#include <errno.h>

#include "hw/proc/stat.h"
#include "wavegauge/text.h"

/* A running total that has gone below zero lands far beyond this. */
#define MOST_VRAM_BYTES (UINT64_C(1) << 48)

/* A name may come twice in one file, for two kinds of engine that do the same work. */
static const struct {
    const char *name;
    enum wg_engine engine;
} engines[] = {
    { "gfx", WG_ENGINE_GFX },    { "compute", WG_ENGINE_COMPUTE }, { "dma", WG_ENGINE_DMA },
    { "dec", WG_ENGINE_DECODE }, { "enc", WG_ENGINE_ENCODE },      { "enc_1", WG_ENGINE_ENCODE },
    { "jpeg", WG_ENGINE_JPEG },  { "vpe", WG_ENGINE_VPE },
};

static uint64_t parse_size(struct wg_span value, bool may_be_bare)
{
    uint64_t count;
    unsigned shift;

    if (wg_span_take_u64(&value, &count) < 0)
        return WG_UNKNOWN;

    if (wg_span_equals(value, " KiB"))
        shift = 10;
    else if (wg_span_equals(value, " MiB"))
        shift = 20;
    else if (value.size == 0 && may_be_bare)
        shift = 0;
    else
        return WG_UNKNOWN;
    return count < MOST_VRAM_BYTES >> shift ? count << shift : WG_UNKNOWN;
}

static void add_engine_time(struct wg_record_client *client, struct wg_span name,
                            struct wg_span value)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(engines); i++) {
        uint64_t *total = &client->engine_ns[engines[i].engine];
        uint64_t ns;

        if (!wg_span_equals(name, engines[i].name))
            continue;
        if (*total == WG_UNKNOWN || wg_span_take_u64(&value, &ns) < 0 || ns > INT64_MAX ||
            !wg_span_equals(value, " ns") || __builtin_add_overflow(*total, ns, total))
            *total = WG_UNKNOWN;
    }
}

int wg_fdinfo_parse(struct wg_span text, struct wg_fdinfo *ret)
{
    struct wg_fdinfo info = { .client = { .vram_bytes = WG_UNKNOWN, .gtt_bytes = WG_UNKNOWN } };
    bool is_amdgpu = false;
    bool has_id = false;
    bool names_id = false;
    bool has_resident = false, has_resident_gtt = false;
    struct wg_span value;
    struct wg_span key;
    uint64_t number;

    while (wg_span_next_line(&text, &value)) {
        if (!wg_span_next_field(&value, ':', &key))
            continue;
        value = wg_span_trim(value);

        if (wg_span_equals(key, "pasid")) {
            if (wg_parse_u64(value, &number) == 0 && number <= UINT32_MAX)
                info.client.pasid = (uint32_t)number;
        } else if (!wg_span_skip(&key, "drm-")) {
            continue;
        } else if (wg_span_equals(key, "driver")) {
            is_amdgpu = wg_span_equals(value, "amdgpu");
        } else if (wg_span_equals(key, "pdev")) {
            wg_span_copy(value, info.pci, sizeof(info.pci));
        } else if (wg_span_equals(key, "client-id")) {
            names_id = true;
            has_id = wg_parse_u64(value, &info.client.client_id) == 0;
        } else if (wg_span_equals(key, "resident-vram")) {
            info.client.vram_bytes = parse_size(value, true);
            has_resident = true;
        } else if (wg_span_equals(key, "memory-vram") && !has_resident) {
            info.client.vram_bytes = parse_size(value, false); /* the older name for the same */
        } else if (wg_span_equals(key, "resident-gtt")) {
            info.client.gtt_bytes = parse_size(value, true);
            has_resident_gtt = true;
        } else if (wg_span_equals(key, "memory-gtt") && !has_resident_gtt) {
            info.client.gtt_bytes = parse_size(value, false);
        } else if (wg_span_skip(&key, "engine-")) {
            add_engine_time(&info.client, key, value);
        }
    }

    if (!is_amdgpu)
        return -ENODEV;

    /* AMD's own driver has no id to print on a kernel before 6.5. Each open file has a PASID. */
    info.id_is_pasid = !names_id && info.client.pasid != 0;
    if (info.id_is_pasid)
        info.client.client_id = info.client.pasid;
    if (!(has_id || info.id_is_pasid) || info.pci[0] == '\0')
        return -EBADMSG;
    *ret = info;
    return 0;
}

int wg_fdinfo_read(struct wg_io *io, uint32_t pid, uint32_t fd, struct wg_fdinfo *ret)
{
    char name[24];
    char room[4096];
    struct wg_span text;

    wg_text_format(name, sizeof(name), "fdinfo/%u", fd);
    int error = wg_proc_read(io, pid, name, room, sizeof(room), &text);
    return error < 0 ? error : wg_fdinfo_parse(text, ret);
}
