/* A bounded, wait-free ring of messages with a single producer and a single consumer, who may be
 * different processes. A message arrives whole or not at all. Each side keeps its own position in
 * private memory, so nothing that the other writes can make it leave the ring's bytes. */
#pragma once

#include <stdatomic.h>

#include "wavegauge/buffer.h"

#define WG_CACHE_LINE 64

/* Both sides share this. Positions run freely, and are taken modulo the capacity. */
struct wg_ring {
    _Alignas(WG_CACHE_LINE) _Atomic uint64_t head;
    _Atomic uint64_t skip_from; /* from here the producer went straight to the first byte */
    _Alignas(WG_CACHE_LINE) _Atomic uint64_t tail;
};

/* Each end belongs to one thread. Both start at the ring's head and tail, which are equal. */
struct wg_ring_end {
    struct wg_ring *ring;
    char *bytes;
    size_t capacity; /* a power of two */
    uint64_t position;
    uint64_t skip_from; /* the producer's own copy */
};

/* Returns false, having written nothing, if there is no room. */
bool wg_ring_push(struct wg_ring_end *producer, struct wg_span message);

/* Copies the start of the oldest message, padded with zeroes. False if there is none. */
bool wg_ring_peek(struct wg_ring_end *consumer, void *ret, size_t size);

/* Moves the oldest message into `ret`, replacing its content. False if there is none. */
bool wg_ring_pop(struct wg_ring_end *consumer, struct wg_buffer *ret);
