/* The command `serve`, and the flags that only the daemon uses. */
#include <limits.h>
#include <string.h>
#include <sys/un.h>

#include "cli/commands.h"
#include "daemon/http/routes.h"

static bool add_address(void *field, const char *value)
{
    struct wg_listen_options *listen = field;

    if (listen->count == WG_MAX_LISTENERS || !wg_listen_address_is_valid(value))
        return false;
    listen->addresses[listen->count++] = value;
    return true;
}

static bool add_networks(void *field, const char *value)
{
    return wg_networks_add(field, value);
}

static bool set_telemetry_path(void *field, const char *value)
{
    *(const char **)field = value;
    return wg_routes_can_serve_metrics_at(value);
}

/* An empty path takes back the one that the unit gives. */
static bool set_local_socket(void *field, const char *value)
{
    *(const char **)field = value[0] ? value : NULL;
    return strlen(value) < sizeof(((struct sockaddr_un *)NULL)->sun_path);
}

static bool set_state_path(void *field, const char *value)
{
    *(const char **)field = value[0] ? value : NULL;
    return strlen(value) < PATH_MAX;
}

#define SETTING(member) offsetof(struct wg_service_options, member)

const struct wg_flag wg_serve_flags[] = {
    {
        .name = "--web.listen-address",
        .value = "ADDRESS",
        .help = "where to listen; repeatable (" WG_DEFAULT_LISTEN_ADDRESS ")",
        .expected = ":PORT, HOST:PORT or [IPV6]:PORT, at most 16 times",
        .set = add_address,
        .field = SETTING(listen),
    },
    {
        .name = "--web.allow",
        .value = "CIDR,...",
        .help = "who needs no password (private networks)",
        .expected = "up to 64 networks or addresses, such as 10.1.0.0/16,2001:db8::5",
        .set = add_networks,
        .field = SETTING(http.allow),
    },
    {
        .name = "--web.systemd-socket",
        .help = "listen only on sockets that systemd passes",
        .set = wg_flag_set_switch,
        .field = SETTING(listen.require_activation),
    },
    {
        .name = "--web.local-socket",
        .value = "SOCKET",
        .help = "also serve this node's commands on this file",
        .expected = "a path of at most 107 bytes",
        .set = set_local_socket,
        .field = SETTING(local_socket),
    },
    {
        .name = "--web.telemetry-path",
        .value = "PATH",
        .help = "where the metrics are served (/metrics)",
        .expected = "a plain URL path such as /metrics, outside /api/ and /-/",
        .set = set_telemetry_path,
        .field = SETTING(http.telemetry_path),
    },
    {
        .name = "--web.config.file",
        .help = "TLS and passwords, as for node_exporter",
        WG_TAKES_FILE,
        .field = SETTING(http.config_file),
    },
    {
        .name = "--web.disable-api",
        .help = "serve only metrics and health",
        .set = wg_flag_set_switch,
        .field = SETTING(http.disable_api),
    },
    {
        .name = "--web.open-probes",
        .help = "ask for no password on the two health routes",
        .set = wg_flag_set_switch,
        .field = SETTING(http.open_probes),
    },
    {
        .name = "--path.state",
        .value = "DIR",
        .help = "keep GPU history and job reports here",
        .expected = "a directory",
        .set = set_state_path,
        .field = SETTING(state_path),
    },
    {
        .name = "--user",
        .value = "USER",
        .help = "when started as root, take this name or UID",
        .expected = "a user's name or number",
        .set = wg_flag_set_text,
        .field = SETTING(user),
    },
    { 0 },
};

static int run(const struct wg_invocation *invocation)
{
    return wg_service_run(invocation->io, invocation->service);
}

const struct wg_command wg_serve_command = { .reach = WG_SERVES, .run = run };
