#include "cli/clients/kubelet/grpc/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* A flag for compression, and the length in network order. */
#define PREFIX_SIZE 5

/* Two bytes on the wire can ask for a whole structure, so a message's size bounds little. */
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

ProtobufCMessage *wg_grpc_unpack(struct wg_span message, const ProtobufCMessageDescriptor *type)
{
    size_t budget = UNPACK_BUDGET;
    ProtobufCAllocator allocator = { allocate_within, release, &budget };

    return protobuf_c_message_unpack(type, &allocator, message.size, (const uint8_t *)message.data);
}

void wg_grpc_message_free(ProtobufCMessage *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){ .free = release });
}

nghttp2_nv wg_http2_header(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value) };
}

ssize_t wg_http2_provide(struct wg_span *rest, uint8_t *to, size_t size, uint32_t *flags)
{
    size = WG_MIN(size, rest->size);
    memcpy(to, rest->data, size);
    rest->data += size;
    rest->size -= size;
    if (rest->size == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

ssize_t wg_http2_send(int fd, const uint8_t *data, size_t size)
{
    ssize_t sent = send(fd, data, size, MSG_NOSIGNAL);

    if (sent >= 0)
        return sent;
    return errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

int wg_http2_exchange(nghttp2_session *session, int fd)
{
    uint8_t piece[16384];

    ssize_t size = recv(fd, piece, sizeof(piece), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        return -ECONNRESET;
    if (size > 0 && nghttp2_session_mem_recv(session, piece, (size_t)size) < 0)
        return -EPROTO;
    if (nghttp2_session_send(session) < 0)
        return -ECONNRESET;
    return wg_http2_events(session) ? 0 : -EPROTO;
}

short wg_http2_events(nghttp2_session *session)
{
    return (short)((nghttp2_session_want_read(session) ? POLLIN : 0) |
                   (nghttp2_session_want_write(session) ? POLLOUT : 0));
}
