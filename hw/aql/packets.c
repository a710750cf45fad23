/* The packets between a queue's indexes: which one it is at, and what that one waits for. */
#include "hw/aql/reader.h"
#include "hw/proc/stat.h"

/* The read index lags by a few packets at most, and HIP puts few barriers between two kernels. */
#define HEAD_PACKETS 64
#define PACKETS_AT_ONCE 256

/* HIP's rings hold this many. */
#define MOST_SEARCHED_PACKETS 16384

/* The packets beyond a full ring are only reserved. */
static uint64_t written_packets(const struct wg_aql_queue *queue)
{
    return WG_MIN(queue->write_index - queue->read_index, (uint64_t)queue->ring_packets);
}

static int read_packets(struct wg_aql *aql, const struct wg_aql_queue *queue, uint64_t index,
                        size_t count, struct wg_aql_packet *ret)
{
    uint64_t slot = index % queue->ring_packets;
    size_t before_wrap = WG_MIN(count, queue->ring_packets - slot);

    int r = wg_memory_read(&aql->memory, queue->ring + slot * sizeof(*ret), ret,
                           before_wrap * sizeof(*ret));
    return r < 0 ? r
                 : wg_memory_read(&aql->memory, queue->ring, ret + before_wrap,
                                  (count - before_wrap) * sizeof(*ret));
}

static int read_signal(struct wg_aql *aql, uint64_t signal, int64_t *ret)
{
    return wg_memory_read(&aql->memory, signal + offsetof(struct wg_amd_signal, value), ret,
                          sizeof(*ret));
}

/* An invalid packet keeps its body. */
static bool is_dispatch(const struct wg_aql_packet *packet)
{
    return packet->type == WG_AQL_DISPATCH ||
           (packet->type == WG_AQL_INVALID && packet->workgroup_x != 0 && packet->dispatch.kernel);
}

static bool has_ended(struct wg_aql *aql, const struct wg_aql_packet *packet)
{
    int64_t value;

    return packet->completion_signal && read_signal(aql, packet->completion_signal, &value) == 0 &&
           value == 0;
}

static uint64_t awaited_value(struct wg_aql *aql, const struct wg_aql_packet *packet)
{
    int64_t have, want = packet->barrier_value.value;

    if (!packet->barrier_value.signal || packet->barrier_value.condition > 3 ||
        read_signal(aql, packet->barrier_value.signal, &have) < 0)
        return 0;

    have &= packet->barrier_value.mask;
    const bool met[] = { have == want, have != want, have < want, have >= want };
    return met[packet->barrier_value.condition] ? 0 : packet->barrier_value.signal;
}

/* The signal that holds a barrier back, or 0. */
static uint64_t awaited_signal(struct wg_aql *aql, const struct wg_aql_packet *packet)
{
    bool invalid = packet->type == WG_AQL_INVALID;
    uint64_t awaited = 0;

    if ((invalid || packet->type == WG_AQL_VENDOR) &&
        packet->vendor_format == WG_AQL_BARRIER_VALUE_FORMAT)
        return awaited_value(aql, packet);
    if (!invalid && packet->type != WG_AQL_BARRIER_AND && packet->type != WG_AQL_BARRIER_OR)
        return 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(packet->dependencies); i++) {
        int64_t value;

        if (!packet->dependencies[i] || read_signal(aql, packet->dependencies[i], &value) < 0)
            continue;
        if (value == 0 && packet->type == WG_AQL_BARRIER_OR)
            return 0;
        if (value != 0 && !awaited)
            awaited = packet->dependencies[i];
    }
    return awaited;
}

static void take_kernel(const struct wg_aql_packet *packet, struct wg_aql_head *head)
{
    const uint16_t sizes[] = { packet->workgroup_x, packet->workgroup_y,
                               packet->dispatch.workgroup_z };

    head->kernel = packet->dispatch.kernel;
    head->workgroups = 1;
    for (size_t i = 0; i < WG_ARRAY_LEN(sizes); i++) {
        uint64_t size = WG_MAX(sizes[i], 1), along = (packet->dispatch.grid[i] + size - 1) / size;

        if (__builtin_mul_overflow(head->workgroups, along, &head->workgroups) ||
            head->workgroups > INT64_MAX)
            head->workgroups = 0;
    }
}

/* The runtime moves the write index before it writes a packet. Until then the slot is invalid and
 * has the body of the ring's last lap, just like a packet that the chip has begun. */
static bool may_be_unwritten(struct wg_aql *aql, const struct wg_aql_queue *queue)
{
    struct wg_io *io = aql->memory.io;
    struct wg_proc_stat stat;

    if (queue->write_index <= queue->ring_packets)
        return false;
    return wg_io_now(io) - queue->changed_ns < WG_AQL_SETTLE_NS ||
           wg_proc_stat_read(io, aql->memory.pid, &stat) < 0 || wg_proc_is_stopped(stat.state);
}

static void find_head(struct wg_aql *aql, const struct wg_aql_queue *queue,
                      const struct wg_aql_packet *packets, size_t count, struct wg_aql_head *head)
{
    size_t valid = 0, ended = 0;

    while (valid < count && packets[valid].type == WG_AQL_INVALID)
        valid++;
    if (valid == count && may_be_unwritten(aql, queue)) {
        head->unsettled = true;
        return;
    }

    /* The invalid packets have begun. The queue is in the last kernel of them, if in any. */
    for (size_t i = 0; i < valid; i++) {
        if (has_ended(aql, &packets[i])) {
            ended = i + 1;
            head->kernel = head->workgroups = head->signal = 0;
        } else if (is_dispatch(&packets[i])) {
            take_kernel(&packets[i], head);
            head->signal = 0;
        } else if (!head->signal) {
            head->signal = awaited_signal(aql, &packets[i]);
        }
    }
    head->packets -= ended;

    size_t next = valid;
    if (valid < count && !head->signal) {
        if (!is_dispatch(&packets[valid]))
            head->signal = awaited_signal(aql, &packets[valid]);
        else if (!head->kernel)
            take_kernel(&packets[next++], head);
    }

    /* What follows an invalid kernel is a rival, unless it is a barrier that would have passed. */
    head->near = head->kernel && next == valid &&
                 (head->signal || valid == count || is_dispatch(&packets[valid]));

    for (; next < count && !head->next_kernel; next++) {
        if (packets[next].type == WG_AQL_DISPATCH)
            head->next_kernel = packets[next].dispatch.kernel;
    }
}

int wg_aql_read_head(struct wg_aql *aql, const struct wg_aql_queue *queue, struct wg_aql_head *ret)
{
    struct wg_aql_head head = { .packets = queue->write_index - queue->read_index };
    size_t count = WG_MIN(written_packets(queue), HEAD_PACKETS);
    struct wg_aql_packet packets[HEAD_PACKETS];
    struct wg_amd_queue after;

    if (queue->error < 0)
        return queue->error;
    if (count > 0) {
        int r = wg_aql_begin(aql);
        if (r == 0)
            r = read_packets(aql, queue, queue->read_index, count, packets);
        if (r == 0)
            r = wg_aql_read_queue(aql, queue, &after);
        if (r != 0)
            return r;

        /* Once the read index has passed a slot, it is invalid and may be written anew. */
        if (after.read_index != queue->read_index &&
            (packets[0].type == WG_AQL_INVALID ||
             after.write_index > queue->read_index + queue->ring_packets))
            return -EAGAIN;
        find_head(aql, queue, packets, count, &head);
    }
    *ret = head;
    return 0;
}

static int completes(struct wg_aql *aql, const struct wg_aql_queue *queue, uint64_t signal)
{
    uint64_t written = written_packets(queue);
    struct wg_aql_packet packets[PACKETS_AT_ONCE];

    if (queue->error < 0)
        return queue->error;
    for (uint64_t done = 0; done < written; done += PACKETS_AT_ONCE) {
        size_t count = WG_MIN(written - done, PACKETS_AT_ONCE);

        int r = done < MOST_SEARCHED_PACKETS
                    ? read_packets(aql, queue, queue->read_index + done, count, packets)
                    : -E2BIG;
        if (r < 0)
            return r;
        for (size_t i = 0; i < count; i++) {
            if (packets[i].completion_signal == signal)
                return 1;
        }
    }
    return 0;
}

int wg_aql_find_completer(struct wg_aql *aql, uint64_t signal, const struct wg_aql_queue **ret)
{
    int error = wg_aql_begin(aql);
    if (error < 0)
        return error;

    error = -ENOENT;
    for (size_t i = 0; i < aql->queue_count; i++) {
        int r = completes(aql, &aql->queues[i], signal);

        if (r > 0) {
            *ret = &aql->queues[i];
            return 0;
        }
        if (r < 0)
            error = r;
    }
    return error;
}
