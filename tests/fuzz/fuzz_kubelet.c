/* What the kubelet and the device plugin send to the bridge. The sockets are pairs of our own. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <nghttp2/nghttp2.h>

#include "cli/clients/kubelet/device_ids.h"
#include "cli/clients/kubelet/grpc/grpc.h"
#include "cli/clients/kubelet/pods.h"
#include "tests/fuzz/fuzz.h"

#define ADD_SEED(bytes) wg_fuzz_add_seed((struct wg_span){ bytes, sizeof(bytes) - 1 })

/* Pod b/a, whose container c has one device from the plugin and one from a claim. */
#define POD_LIST                                                                                   \
    "\0\0\0\0\x49\x0a\x47\x0a\x01"                                                                 \
    "a\x12\x01"                                                                                    \
    "b\x1a\x3f\x0a\x01"                                                                            \
    "c"                                                                                            \
    "\x12\x1b\x0a\x0b"                                                                             \
    "amd.com/gpu\x12\x0c"                                                                          \
    "0000:05:00.0"                                                                                 \
    "\x2a\x1d\x22\x1b\x12\x0b"                                                                     \
    "gpu.amd.com\x1a\x01n\x22\x09"                                                                 \
    "gpu-6-134"

/* Frames of HTTP/2. Those after the settings are of stream 1. */
#define SETTINGS "\0\0\0\x04\0\0\0\0\0"
#define FRAME(size, type, flags) "\0\0" size type flags "\0\0\0\x01"

static struct wg_complaints complaints;

static void use_pod_list(ProtobufCMessage *list)
{
    struct wg_pods pods = { "/nonexistent", &complaints };

    json_decref(wg_pods_allocations(&pods, (const Wg__PodList *)list, true));
    wg_pods_free(&pods);
    wg_grpc_message_free(list);
}

static void run_message(struct wg_span input)
{
    struct wg_problem problem;
    struct wg_span message;

    if (wg_grpc_unwrap(input, &message, &problem) < 0)
        return;
    WG_FUZZ_REQUIRE(message.data + message.size == input.data + input.size);

    ProtobufCMessage *list;
    if (wg_grpc_unpack(input, &wg__pod_list__descriptor, &list, &problem) == 0)
        use_pod_list(list);
}

static void seed_message(void)
{
    ADD_SEED(POD_LIST);
}

/* The first end reads the input, and then that its peer has no more to say. */
static void open_pair(struct wg_span input, int ends[2])
{
    WG_FUZZ_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    WG_FUZZ_REQUIRE(input.size == 0 || write(ends[1], input.data, input.size) > 0);
    shutdown(ends[1], SHUT_WR);
}

static bool answer(void *context, struct wg_buffer *reply)
{
    (void)context;
    wg_grpc_pack(NULL, reply);
    return true;
}

static void run_request(struct wg_span input)
{
    static const char *const paths[] = { "/a/b", NULL };
    const struct wg_grpc_service service = { paths, answer, NULL, &complaints };
    int ends[2];

    open_pair(input, ends);
    struct wg_grpc_connection *connection = wg_grpc_connection_new(ends[0], &service);
    WG_FUZZ_REQUIRE(connection);
    while (wg_grpc_connection_serve(connection))
        WG_FUZZ_REQUIRE(wg_grpc_connection_wait(connection).events);
    wg_grpc_connection_free(connection);
    close(ends[1]);
}

static void seed_request(void)
{
    ADD_SEED(NGHTTP2_CLIENT_MAGIC SETTINGS FRAME(
        "\x0b", "\x01", "\x04") "\x83\x86\x04\x04/a/b\x01\x01n" FRAME("\x05", "\0",
                                                                      "\x01") "\0\0\0\0\0");
}

static void run_device_id(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *id = wg_fuzz_string(input);
    struct wg_render_node node;

    if (wg_is_gpu_resource(id))
        WG_FUZZ_REQUIRE(strstr(id, "amd.com/") == id);
    if (wg_render_node_of_dra_name(id, &node))
        WG_FUZZ_REQUIRE(node.name[strspn(node.name, "renderD0123456789")] == '\0');
    WG_FUZZ_REQUIRE(!wg_render_node_of_plugin_id("/nonexistent", id, &node));
    WG_FUZZ_REQUIRE(!wg_render_node_of_dra_share("/nonexistent", id, id, &node));
}

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "message", run_message, .make_seeds = seed_message },
    { "request", run_request, .make_seeds = seed_request },
    { "device_id", run_device_id, { "gpu-6-134", "amd.com/cpx_nps4", "amdgpu_xcp_3" } },
    { NULL },
};
