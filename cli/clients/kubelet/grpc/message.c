#include "cli/clients/kubelet/grpc/grpc.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

/* The prefix holds a flag for compression, and the length in network order. */
#define PREFIX_SIZE 5

/* Two bytes on the wire can ask for a whole struct, so a message's size does not bound the memory
 * that it takes. */
#define UNPACK_BUDGET ((size_t)16 << 20)

void wg_grpc_pack(const ProtobufCMessage *message, struct wg_buffer *body)
{
    size_t size = message ? protobuf_c_message_get_packed_size(message) : 0;
    uint32_t length = htonl((uint32_t)size);
    char *room = wg_buffer_room(body, PREFIX_SIZE + size);

    if (!room)
        return;
    room[0] = 0;
    memcpy(room + 1, &length, sizeof(length));
    if (message)
        protobuf_c_message_pack(message, (uint8_t *)room + PREFIX_SIZE);
    body->size += PREFIX_SIZE + size;
}

int wg_grpc_unwrap(struct wg_span body, struct wg_span *ret, struct wg_problem *ret_problem)
{
    uint32_t length;

    if (body.size < PREFIX_SIZE)
        return wg_problem_set(ret_problem, "there is no message");
    if (body.data[0] != 0)
        return wg_problem_set(ret_problem, "the message is compressed");

    memcpy(&length, body.data + 1, sizeof(length));
    if (ntohl(length) != body.size - PREFIX_SIZE)
        return wg_problem_set(ret_problem, "the message is not as long as it says");
    *ret = (struct wg_span){ body.data + PREFIX_SIZE, body.size - PREFIX_SIZE };
    return 0;
}

static void *allocate_within(void *context, size_t size)
{
    size_t *budget = context;

    if (size > *budget)
        return NULL;
    *budget -= size;
    return malloc(size);
}

static void release(void *context, void *pointer)
{
    (void)context;
    free(pointer);
}

int wg_grpc_unpack(struct wg_span body, const ProtobufCMessageDescriptor *type,
                   ProtobufCMessage **ret, struct wg_problem *ret_problem)
{
    size_t budget = UNPACK_BUDGET;
    ProtobufCAllocator allocator = { allocate_within, release, &budget };
    struct wg_span bytes = { 0 };

    if (wg_grpc_unwrap(body, &bytes, ret_problem) < 0)
        return -EINVAL;

    *ret = protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    return *ret ? 0
                : wg_problem_set(ret_problem, "the message is malformed, or has too many parts");
}

void wg_grpc_message_free(ProtobufCMessage *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){ .free = release });
}
