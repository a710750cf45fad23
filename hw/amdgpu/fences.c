#include "hw/amdgpu/fences.h"

#include <errno.h>

/* No real ring comes near this, because each job costs a system call and an interrupt. */
#define MOST_JOBS_PER_SECOND 1000000

/* A ring holds a few thousand jobs at the very most. */
#define MOST_JOBS_IN_FLIGHT (1 << 20)

#define SEQUENCE_LENGTH (sizeof("0x00000000") - 1)

struct ring {
    uint64_t index;
    enum wg_ring_engine engine;
    uint32_t signaled;
    uint32_t emitted;
};

static const char *const engine_names[WG_RING_ENGINE_COUNT] = {
    [WG_RING_GFX] = "gfx",       [WG_RING_COMPUTE] = "compute", [WG_RING_DMA] = "dma",
    [WG_RING_DECODE] = "decode", [WG_RING_ENCODE] = "encode",   [WG_RING_VIDEO] = "video",
    [WG_RING_JPEG] = "jpeg",     [WG_RING_VPE] = "vpe",         [WG_RING_CONTROL] = "control",
    [WG_RING_OTHER] = "other",
};

/* The first prefix that matches a ring's name gives its engine. */
static const struct {
    const char *prefix;
    enum wg_ring_engine engine;
} ring_names[] = {
    { "comp", WG_RING_COMPUTE },   { "sdma", WG_RING_DMA },       { "page", WG_RING_DMA },
    { "gfx", WG_RING_GFX },        { "jpeg", WG_RING_JPEG },      { "vcn_unified", WG_RING_VIDEO },
    { "vcn_dec", WG_RING_DECODE }, { "vcn_enc", WG_RING_ENCODE }, { "uvd_enc", WG_RING_ENCODE },
    { "uvd", WG_RING_DECODE },     { "vce", WG_RING_ENCODE },     { "vpe", WG_RING_VPE },
    { "kiq", WG_RING_CONTROL },    { "mes", WG_RING_CONTROL },    { "umsch", WG_RING_CONTROL },
};

const char *wg_ring_engine_name(enum wg_ring_engine engine)
{
    return engine_names[engine];
}

static enum wg_ring_engine engine_of(struct wg_span name)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(ring_names); i++) {
        if (wg_span_skip(&name, ring_names[i].prefix))
            return ring_names[i].engine;
    }
    return WG_RING_OTHER;
}

/* The width is fixed, so a file that was cut inside a number is noticed. */
static bool take_sequence(struct wg_span *rest, const char *label, uint32_t *ret)
{
    struct wg_span line;
    uint64_t value;

    if (!wg_span_next_line(rest, &line) || !wg_span_skip(&line, label) ||
        wg_span_trim(line).size != SEQUENCE_LENGTH || wg_parse_hex(line, &value) < 0)
        return false;
    *ret = (uint32_t)value;
    return true;
}

/* Returns 1, 0 at the end, or -EBADMSG. Only the first two lines of a ring count: a later "Last
 * emitted" belongs to its trailing fence. */
static int next_ring(struct wg_span *rest, struct ring *ret)
{
    struct wg_span line;

    do {
        if (!wg_span_next_line(rest, &line))
            return 0;
    } while (!wg_span_skip(&line, "--- ring "));

    if (wg_span_take_u64(&line, &ret->index) < 0 || ret->index >= WG_MAX_KERNEL_RINGS ||
        !wg_span_skip(&line, " (") || !take_sequence(rest, "Last signaled fence", &ret->signaled) ||
        !take_sequence(rest, "Last emitted", &ret->emitted))
        return -EBADMSG;
    ret->engine = engine_of(line);
    return 1;
}

/* A step that could not have been made in the time is a restart of the sequence, not a wrap. */
static uint32_t jobs_between(uint32_t before, uint32_t after, uint64_t elapsed_ns)
{
    uint64_t possible = WG_MIN((elapsed_ns / WG_SECOND + 1) * MOST_JOBS_PER_SECOND, INT32_MAX);
    uint32_t step = after - before;

    if (step <= possible)
        return step;
    return after <= possible ? after : 0;
}

static void add_ring(struct wg_fences *fences, const struct ring *ring, uint64_t elapsed_ns)
{
    struct wg_engine_jobs *jobs = &fences->engines[ring->engine];
    uint32_t in_flight = ring->emitted - ring->signaled;

    jobs->rings++;
    if (in_flight > MOST_JOBS_IN_FLIGHT)
        jobs->in_flight = WG_UNKNOWN;
    else if (jobs->in_flight != WG_UNKNOWN)
        jobs->in_flight += in_flight;

    if (fences->seen[ring->index])
        jobs->completed += jobs_between(fences->signaled[ring->index], ring->signaled, elapsed_ns);
    else
        jobs->completed += ring->signaled;
    fences->seen[ring->index] = true;
    fences->signaled[ring->index] = ring->signaled;
}

int wg_fences_update(struct wg_fences *fences, struct wg_span text, uint64_t now_ns)
{
    struct wg_fences next = *fences;
    struct ring ring;
    size_t rings = 0;
    int result;

    text = wg_span_trim(text);
    if (text.size == 0)
        return -ENODATA;

    for (size_t i = 0; i < WG_RING_ENGINE_COUNT; i++)
        next.engines[i] = (struct wg_engine_jobs){ .completed = next.engines[i].completed };
    while ((result = next_ring(&text, &ring)) > 0) {
        add_ring(&next, &ring, now_ns - fences->read_ns);
        rings++;
    }
    if (result < 0 || rings == 0)
        return -EBADMSG;

    next.read_ns = now_ns;
    *fences = next;
    return 0;
}
