/* Accesses here are relaxed unless they say otherwise, because a word publishes nothing else. */
#include "daemon/ring/channels.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>

/* A ring holds many seconds of runs at a thousand processes. */
#define HOST_WIDE_RING_BYTES ((size_t)4 << 20)
#define GPU_RING_BYTES ((size_t)1 << 20)

#define COLLECTOR_BITS 8
#define GIVEN_UP (UINT64_C(1) << 63)
#define LOAD(word) atomic_load_explicit(word, memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(word, value, memory_order_relaxed)

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "a lock would not be shared between the processes");

struct wg_channel {
    struct wg_ring ring;
    /* 0, or the start in milliseconds above the collector's number plus one */
    _Atomic uint64_t busy;
    _Atomic uint64_t first_pass_ns;
    _Atomic uint32_t drops[WG_COLLECTOR_COUNT];
};

/* The rings' bytes follow it. */
struct wg_rings {
    _Atomic uint64_t cpu_ns, resident_bytes, open_fds;
    struct wg_channel channels[WG_CHANNEL_COUNT];
};

static size_t ring_offset(size_t index)
{
    const size_t largest_page = 65536;
    size_t host_wide = WG_MIN(index, (size_t)WG_CHANNEL_FIRST_GPU);

    return (sizeof(struct wg_rings) + largest_page - 1) / largest_page * largest_page +
           host_wide * HOST_WIDE_RING_BYTES + (index - host_wide) * GPU_RING_BYTES;
}

int wg_rings_new(struct wg_rings **ret)
{
    void *memory = mmap(NULL, ring_offset(WG_CHANNEL_COUNT), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return -errno;

    /* A huge page would make a whole ring resident for its first few bytes. */
    (void)madvise(memory, ring_offset(WG_CHANNEL_COUNT), MADV_NOHUGEPAGE);
    *ret = memory;
    return 0;
}

void wg_rings_free(struct wg_rings *rings)
{
    if (rings)
        munmap(rings, ring_offset(WG_CHANNEL_COUNT));
}

struct wg_channel *wg_rings_channel(struct wg_rings *rings, size_t index)
{
    assert(index < WG_CHANNEL_COUNT);
    return &rings->channels[index];
}

struct wg_ring_end wg_rings_end(struct wg_rings *rings, size_t index)
{
    return (struct wg_ring_end){
        .ring = &rings->channels[index].ring,
        .bytes = (char *)rings + ring_offset(index),
        .capacity = ring_offset(index + 1) - ring_offset(index),
    };
}

void wg_channel_enter(struct wg_channel *channel, enum wg_collector collector, uint64_t now_ns)
{
    STORE(&channel->busy, now_ns / WG_MILLISECOND << COLLECTOR_BITS | (collector + 1U));
}

void wg_channel_leave(struct wg_channel *channel)
{
    STORE(&channel->busy, 0);
}

void wg_channel_give_up(struct wg_channel *channel)
{
    atomic_fetch_or_explicit(&channel->busy, GIVEN_UP, memory_order_relaxed);
}

enum wg_collector wg_channel_stuck(const struct wg_channel *channel, uint64_t now_ns)
{
    uint64_t busy = LOAD(&channel->busy);
    uint64_t collector = (busy & ((1U << COLLECTOR_BITS) - 1)) - 1;
    bool overdue = busy & GIVEN_UP || (busy >> COLLECTOR_BITS) + WG_STUCK_NS / WG_MILLISECOND <=
                                          now_ns / WG_MILLISECOND;

    return overdue && collector < WG_COLLECTOR_COUNT ? (enum wg_collector)collector
                                                     : WG_COLLECTOR_COUNT;
}

void wg_channel_count_drop(struct wg_channel *channel, enum wg_collector collector)
{
    atomic_fetch_add_explicit(&channel->drops[collector], 1, memory_order_relaxed);
}

uint64_t wg_channel_drops(const struct wg_channel *channel, enum wg_collector collector)
{
    return LOAD(&channel->drops[collector]);
}

void wg_channel_end_first_pass(struct wg_channel *channel, uint64_t now_ns)
{
    /* Publishes the ring's head to the acquire below. */
    atomic_store_explicit(&channel->first_pass_ns, WG_MAX(now_ns, 1), memory_order_release);
}

uint64_t wg_channel_first_pass_ns(const struct wg_channel *channel)
{
    return atomic_load_explicit(&channel->first_pass_ns, memory_order_acquire);
}

void wg_rings_set_footprint(struct wg_rings *rings, const struct wg_footprint *footprint)
{
    STORE(&rings->cpu_ns, footprint->cpu_ns);
    STORE(&rings->open_fds, footprint->open_fds);
    STORE(&rings->resident_bytes, footprint->resident_bytes);
}

struct wg_footprint wg_rings_footprint(const struct wg_rings *rings)
{
    return (struct wg_footprint){
        .cpu_ns = LOAD(&rings->cpu_ns),
        .resident_bytes = LOAD(&rings->resident_bytes),
        .open_fds = LOAD(&rings->open_fds),
    };
}
