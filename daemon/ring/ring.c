#include "daemon/ring/ring.h"

#include <assert.h>
#include <string.h>

typedef uint32_t length_prefix;

static size_t offset_of(const struct wg_ring_end *end, uint64_t position)
{
    assert((end->capacity & (end->capacity - 1)) == 0);
    return (size_t)(position & (end->capacity - 1));
}

static uint64_t next_lap(const struct wg_ring_end *end, uint64_t position)
{
    return position + offset_of(end, -position);
}

static void copy_in(const struct wg_ring_end *end, uint64_t position, const void *data, size_t size)
{
    size_t offset = offset_of(end, position);
    size_t first = WG_MIN(size, end->capacity - offset);

    memcpy(end->bytes + offset, data, first);
    memcpy(end->bytes, (const char *)data + first, size - first);
}

static void copy_out(const struct wg_ring_end *end, uint64_t position, void *ret, size_t size)
{
    size_t offset = offset_of(end, position);
    size_t first = WG_MIN(size, end->capacity - offset);

    memcpy(ret, end->bytes + offset, first);
    memcpy((char *)ret + first, end->bytes, size - first);
}

bool wg_ring_push(struct wg_ring_end *producer, struct wg_span message)
{
    struct wg_ring *ring = producer->ring;
    length_prefix length = (length_prefix)message.size;
    uint64_t head = producer->position;

    if (message.size == 0 || message.size > producer->capacity - sizeof(length))
        return false;

    /* Pairs with the release in move_tail: the consumer has done with all before the tail. */
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);

    /* An empty ring starts again at its first byte, so only its first pages are ever resident. */
    if (tail == head) {
        /* Relaxed access is enough, because the store of the head publishes this. */
        atomic_store_explicit(&ring->skip_from, head, memory_order_relaxed);
        producer->skip_from = head;
        head = next_lap(producer, head);
    }
    if (tail == producer->skip_from)
        tail = next_lap(producer, tail);

    /* A tail that makes no sense reads as a full ring. */
    if (head - tail > producer->capacity - sizeof(length) - length)
        return false;

    copy_in(producer, head, &length, sizeof(length));
    copy_in(producer, head + sizeof(length), message.data, length);
    producer->position = head + sizeof(length) + length;

    /* Publishes the message and skip_from to the acquire in find_oldest. */
    atomic_store_explicit(&ring->head, producer->position, memory_order_release);
    return true;
}

static void move_tail(struct wg_ring_end *consumer, uint64_t position)
{
    consumer->position = position;

    /* Hands the bytes before it back to the acquire in wg_ring_push. */
    atomic_store_explicit(&consumer->ring->tail, position, memory_order_release);
}

/* Returns the length of the message behind the consumer's position, or 0. */
static size_t find_oldest(struct wg_ring_end *consumer)
{
    struct wg_ring *ring = consumer->ring;
    length_prefix length = 0;

    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    if (head == consumer->position)
        return 0;

    /* Relaxed access is enough: this was stored before that head, and stays until the ring is empty
     * again. */
    if (consumer->position == atomic_load_explicit(&ring->skip_from, memory_order_relaxed))
        consumer->position = next_lap(consumer, consumer->position);

    uint64_t waiting = head - consumer->position;
    if (waiting > sizeof(length) && waiting <= consumer->capacity) {
        copy_out(consumer, consumer->position, &length, sizeof(length));
        if (length > 0 && length <= waiting - sizeof(length))
            return length;
    }

    /* The length is impossible, so everything that waits is dropped. */
    move_tail(consumer, head);
    return 0;
}

bool wg_ring_peek(struct wg_ring_end *consumer, void *ret, size_t size)
{
    size_t length = find_oldest(consumer);

    if (length == 0)
        return false;
    memset(ret, 0, size);
    copy_out(consumer, consumer->position + sizeof(length_prefix), ret, WG_MIN(size, length));
    return true;
}

bool wg_ring_pop(struct wg_ring_end *consumer, struct wg_buffer *ret)
{
    size_t length = find_oldest(consumer);

    if (length == 0)
        return false;

    wg_buffer_clear(ret);
    if (wg_buffer_room(ret, length)) {
        copy_out(consumer, consumer->position + sizeof(length_prefix), ret->data, length);
        ret->size = length;
    }
    move_tail(consumer, consumer->position + sizeof(length_prefix) + length);
    return true;
}
