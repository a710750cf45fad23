#include "daemon/http/exchange.h"

#include <errno.h>
#include <strings.h>
#include <sys/socket.h>

#include "daemon/http/negotiate.h"
#include "daemon/http/routes.h"
#include "wavegauge/socket_peer.h"
#include "wavegauge/timer.h"

/* Metrics are so repetitive that higher levels cost much more time than they save bytes. */
#define COMPRESSION_LEVEL 1
#define SMALLEST_COMPRESSED_BYTES 256

/* A request that needs the store's disk is put again after doubling pauses, for 2.5 s in all. */
#define FIRST_PAUSE_US UINT64_C(5000)
#define MOST_PAUSES 9

enum admission {
    ADMISSION_UNCHECKED,
    ADMISSION_PENDING,
    ADMISSION_GRANTED,
    ADMISSION_WRONG_PASSWORD,
    ADMISSION_WRONG_CERTIFICATE,
    ADMISSION_WRONG_ADDRESS,
    ADMISSION_NOT_ROOT,
    ADMISSION_BUSY,
};

struct client {
    struct wg_peer peer;
    struct wg_site *site;
    struct MHD_Connection *connection;
    gnutls_session_t session;    /* NULL without TLS */
    struct wg_access *handshake; /* the settings that it connected under */

    /* The state of the present request. */
    enum admission admission;
    bool user_exists;
    struct wg_reply reply;
    unsigned pauses;
    sd_event_source *pause; /* It is NULL unless the connection is suspended for a pause. */
};

struct refusal {
    unsigned status;
    const char *message;
    struct wg_web_pair header;
};

static const struct refusal wrong_method = {
    MHD_HTTP_METHOD_NOT_ALLOWED,
    "only GET and HEAD are allowed",
    { "Allow", "GET, HEAD" },
};
static const struct refusal post_needed = {
    MHD_HTTP_METHOD_NOT_ALLOWED,
    "only POST is allowed",
    { "Allow", "POST" },
};
static const struct refusal unwanted_body = {
    MHD_HTTP_BAD_REQUEST,
    "a request cannot have a body",
};
static const struct refusal long_path = {
    MHD_HTTP_URI_TOO_LONG,
    "the path is too long",
};
static const struct refusal large_headers = {
    MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
    "the request's headers are too large",
};
static const struct refusal no_room = {
    MHD_HTTP_SERVICE_UNAVAILABLE,
    "too many replies are waiting to be read",
    { "Retry-After", "3" },
};
static const struct refusal refusals[] = {
    [ADMISSION_WRONG_PASSWORD] = { MHD_HTTP_UNAUTHORIZED,
                                   "a valid user and password are required",
                                   { "WWW-Authenticate", "Basic realm=\"wavegauge\"" } },
    [ADMISSION_WRONG_CERTIFICATE] = { MHD_HTTP_FORBIDDEN,
                                      "the client certificate is no longer accepted",
                                      { "Connection", "close" } },
    [ADMISSION_NOT_ROOT] = { MHD_HTTP_FORBIDDEN,
                             "only root may do this, and only on the local socket" },
    [ADMISSION_WRONG_ADDRESS] = { MHD_HTTP_FORBIDDEN,
                                  "your address is not in the daemon's --web.allow",
                                  { "Connection", "close" } },
    [ADMISSION_BUSY] = { MHD_HTTP_TOO_MANY_REQUESTS,
                         "too many passwords are waiting to be checked",
                         { "Retry-After", "1" } },
};

/* The web configuration may replace any of these. */
static const struct wg_web_pair default_headers[] = {
    { "Cache-Control", "no-store" },
    { "Vary", "Accept, Accept-Encoding" },
    { "X-Content-Type-Options", "nosniff" },
    { "Content-Security-Policy",
      "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
};

uint64_t wg_site_now_ns(const struct wg_site *site)
{
    uint64_t now_us = 0;

    sd_event_now(site->loop, CLOCK_MONOTONIC, &now_us);
    return now_us * WG_MICROSECOND;
}

static const char *header_of(const struct client *client, const char *name)
{
    return MHD_lookup_connection_value(client->connection, MHD_HEADER_KIND, name);
}

static const char *find_value(const struct wg_web_pair *pairs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(pairs[i].name, name) == 0)
            return pairs[i].value;
    }
    return NULL;
}

static bool add_header(struct MHD_Response *response, struct wg_web_pair header)
{
    return !header.name || MHD_add_response_header(response, header.name, header.value) == MHD_YES;
}

static bool add_common_headers(struct MHD_Response *response, const struct wg_web_config *config)
{
    bool added = true;

    for (size_t i = 0; added && i < config->header_count; i++)
        added = add_header(response, config->headers[i]);
    for (size_t i = 0; added && i < WG_ARRAY_LEN(default_headers); i++) {
        if (!find_value(config->headers, config->header_count, default_headers[i].name))
            added = add_header(response, default_headers[i]);
    }
    return added;
}

/* libmicrohttpd borrows the body until it reports the request completed. */
static enum MHD_Result send_reply(struct wg_site *site, struct client *client,
                                  struct wg_web_pair extra_header)
{
    const struct wg_reply *reply = &client->reply;

    if (reply->body.failed)
        return MHD_NO;

    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply->body.size, reply->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;

    enum MHD_Result result = MHD_NO;
    if (add_header(response, (struct wg_web_pair){ "Content-Type", reply->content_type }) &&
        add_header(response, extra_header) && add_common_headers(response, &site->access->config))
        result = MHD_queue_response(client->connection, reply->status, response);
    MHD_destroy_response(response);

    wg_peers_advance(&site->peers, &client->peer, WG_PEER_READING, reply->body.capacity,
                     wg_site_now_ns(site));
    return result;
}

static enum MHD_Result refuse(struct wg_site *site, struct client *client,
                              const struct refusal *refusal)
{
    wg_reply_error(&client->reply, refusal->status, refusal->message);
    return send_reply(site, client, refusal->header);
}

/* Replaces a body with its gzip form. Returns false, and leaves it, unless that saves a quarter. */
static bool compress(struct wg_site *site, struct wg_buffer *body)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer gzip = { 0 };
    size_t room = body->size - body->size / 4;

    if (body->failed || body->size < SMALLEST_COMPRESSED_BYTES)
        return false;
    if (!site->compressor)
        site->compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!site->compressor || !wg_buffer_room(&gzip, room))
        return false;

    gzip.size = libdeflate_gzip_compress(site->compressor, body->data, body->size, gzip.data, room);
    if (gzip.size == 0)
        return false;

    wg_buffer_free(body);
    wg_buffer_add(body, gzip.data, gzip.size);
    return true;
}

static const struct sockaddr *address_of(const struct client *client)
{
    return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
        ->client_addr;
}

/* A certificate that nobody verifies proves nothing, since anyone can make one. */
static bool asks_for_credentials(const struct wg_site *site)
{
    const struct wg_web_config *config = &site->access->config;

    return config->user_count > 0 || config->tls.client_auth == WG_CLIENT_AUTH_REQUIRE_AND_VERIFY;
}

static void resume(struct client *client)
{
    client->pause = sd_event_source_unref(client->pause);
    MHD_resume_connection(client->connection);
    client->site->idle_runs = 0;
    wg_timer_start(client->site->wake_up, 0);
}

static int on_pause_over(sd_event_source *source, uint64_t due_us, void *client)
{
    (void)source;
    (void)due_us;
    resume(client);
    return 0;
}

void wg_site_stop_waiting(struct wg_site *site)
{
    for (struct wg_peer *peer = LIST_FIRST(&site->peers.list); peer; peer = LIST_NEXT(peer, link))
        if (((struct client *)peer)->pause)
            resume((struct client *)peer);
}

/* Returns false if the early reply must do. */
static bool pause_request(struct wg_site *site, struct client *client)
{
    uint64_t now_ns = wg_site_now_ns(site);

    if (client->pauses == MOST_PAUSES ||
        sd_event_add_time(site->loop, &client->pause, CLOCK_MONOTONIC,
                          now_ns / WG_MICROSECOND + (FIRST_PAUSE_US << client->pauses), 1,
                          on_pause_over, client) < 0)
        return false;

    client->pauses++;
    wg_buffer_free(&client->reply.body);
    wg_peers_advance(&site->peers, &client->peer, WG_PEER_CHECKING, 0, now_ns);
    MHD_suspend_connection(client->connection);
    return true;
}

static enum MHD_Result answer(struct wg_site *site, struct client *client, const char *path)
{
    struct wg_viewer viewer;
    bool is_restricted = !asks_for_credentials(site) &&
                         wg_audience_restricts(&site->audience, client->peer.fd, address_of(client),
                                               wg_site_now_ns(site), &viewer);
    const struct wg_request request = {
        .path = path,
        .viewer = is_restricted ? &viewer : NULL,
        .gpu = MHD_lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND, "gpu"),
        .workload_id =
            MHD_lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND, "workload_id"),
        .keys = MHD_lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND, "keys"),
        .accept = header_of(client, "Accept"),
    };

    if (!wg_peers_have_room_for_reply(&site->peers))
        return refuse(site, client, &no_room);

    client->peer.served = true;
    wg_routes_answer(site->options, site->receiver, &request, &client->reply);
    if (client->reply.is_early && pause_request(site, client))
        return MHD_YES;

    struct wg_web_pair encoding = { 0 };
    if (wg_negotiate_gzip(header_of(client, "Accept-Encoding")) &&
        compress(site, &client->reply.body))
        encoding = (struct wg_web_pair){ "Content-Encoding", "gzip" };
    return send_reply(site, client, encoding);
}

static void on_password_checked(void *context, bool matches)
{
    struct client *client = context;

    client->admission =
        matches && client->user_exists ? ADMISSION_GRANTED : ADMISSION_WRONG_PASSWORD;
    resume(client);
}

static enum admission check_password(struct wg_site *site, struct client *client, const char *user,
                                     const char *password)
{
    const struct wg_web_config *config = &site->access->config;
    const char *hash = find_value(config->users, config->user_count, user);

    if (hash && wg_passwords_is_cached(site->passwords, hash, password))
        return ADMISSION_GRANTED;

    /* An unknown user is checked too, so that the time taken does not tell who exists. */
    client->user_exists = hash != NULL;
    int r = wg_passwords_check(site->passwords, hash ? hash : config->users[0].value, password,
                               on_password_checked, client);
    if (r == 0)
        return ADMISSION_PENDING;
    return r == -E2BIG ? ADMISSION_WRONG_PASSWORD : ADMISSION_BUSY;
}

static enum admission check_admission(struct wg_site *site, struct client *client, const char *path)
{
    uint32_t uid = WG_NO_UID;

    if (wg_routes_changes_state(path) &&
        !(site->options->is_local && wg_socket_peer_uid(client->peer.fd, &uid) == 0 && uid == 0))
        return ADMISSION_NOT_ROOT;
    if (!site->options->is_local && !asks_for_credentials(site) && !wg_routes_is_probe(path) &&
        !wg_audience_admits(&site->audience, address_of(client)))
        return ADMISSION_WRONG_ADDRESS;
    if (client->session && client->handshake != site->access &&
        !wg_access_admits(site->access, client->session))
        return ADMISSION_WRONG_CERTIFICATE;
    if (site->access->config.user_count == 0 ||
        (site->options->open_probes && wg_routes_is_probe(path)))
        return ADMISSION_GRANTED;

    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(client->connection, &password);
    enum admission admission =
        user && password ? check_password(site, client, user, password) : ADMISSION_WRONG_PASSWORD;

    if (password)
        explicit_bzero(password, strlen(password));
    MHD_free(password);
    MHD_free(user);
    return admission;
}

static enum MHD_Result add_size(void *total, enum MHD_ValueKind kind, const char *key,
                                size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    (void)key;
    (void)value;
    *(size_t *)total += key_size + value_size + strlen(": \r\n");
    return MHD_YES;
}

/* libmicrohttpd 0.9.72, which Debian 11 has, reports a wrong size, so we add it up ourselves. */
static size_t request_size(const struct client *client, const char *path)
{
    size_t total = strlen(path);

    MHD_get_connection_values_n(client->connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND,
                                add_size, &total);
    return total;
}

static const struct refusal *validate_request(const struct client *client, const char *method,
                                              const char *path)
{
    const char *length = header_of(client, "Content-Length");

    if (request_size(client, path) > WG_HTTP_MAX_REQUEST_BYTES)
        return strlen(path) > WG_HTTP_MAX_REQUEST_BYTES ? &long_path : &large_headers;
    if (wg_routes_changes_state(path)) {
        if (strcmp(method, "POST") != 0)
            return &post_needed;
    } else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        return &wrong_method;
    }
    if (header_of(client, "Transfer-Encoding") || (length && strcmp(length, "0") != 0))
        return &unwanted_body;
    return NULL;
}

enum MHD_Result wg_exchange_on_request(void *context, struct MHD_Connection *connection,
                                       const char *path, const char *method, const char *version,
                                       const char *upload, size_t *upload_size,
                                       void **request_context)
{
    struct wg_site *site = context;
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    (void)version;
    (void)upload;
    if (!client || client->peer.phase == WG_PEER_DROPPED || *upload_size > 0)
        return MHD_NO;

    /* A reply to the first call ends the connection, without reading a body. Only a reply to the
     * second keeps it alive. */
    if (!*request_context) {
        const struct refusal *refusal = validate_request(client, method, path);

        *request_context = client;
        client->admission = ADMISSION_UNCHECKED;
        client->pauses = 0;
        return refusal ? refuse(site, client, refusal) : MHD_YES;
    }

    if (client->admission == ADMISSION_UNCHECKED)
        client->admission = check_admission(site, client, path);
    if (client->admission == ADMISSION_PENDING) {
        wg_peers_advance(&site->peers, &client->peer, WG_PEER_CHECKING, 0, wg_site_now_ns(site));
        MHD_suspend_connection(connection);
        return MHD_YES;
    }

    if (client->admission != ADMISSION_GRANTED)
        return refuse(site, client, &refusals[client->admission]);
    return answer(site, client, path);
}

void wg_exchange_on_completed(void *context, struct MHD_Connection *connection,
                              void **request_context, enum MHD_RequestTerminationCode outcome)
{
    struct wg_site *site = context;
    struct client *client = WG_STEAL(*request_context);

    (void)connection;
    (void)outcome;
    if (!client)
        return;

    wg_buffer_free(&client->reply.body);
    site->idle_runs = 0;
    wg_peers_advance(&site->peers, &client->peer, WG_PEER_REQUESTING, 0, wg_site_now_ns(site));
}

static void free_client(struct client *client)
{
    wg_buffer_free(&client->reply.body);
    wg_access_unref(client->handshake);
    free(client);
}

static struct client *new_client(struct wg_site *site, struct MHD_Connection *connection)
{
    struct client *client = calloc(1, sizeof(*client));

    if (!client)
        return NULL;
    client->site = site;
    client->connection = connection;

    if (site->access->config.tls.enabled) {
        client->session =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        client->handshake = wg_access_ref(site->access);
        if (wg_access_secure(client->handshake, client->session) < 0) {
            free_client(client);
            return NULL;
        }
    }
    return client;
}

void wg_exchange_on_connection(void *context, struct MHD_Connection *connection,
                               void **socket_context, enum MHD_ConnectionNotificationCode event)
{
    struct wg_site *site = context;
    struct client *client = WG_STEAL(*socket_context);

    if (client) {
        wg_peers_remove(&site->peers, &client->peer);
        free_client(client);
    }
    if (event != MHD_CONNECTION_NOTIFY_STARTED)
        return;

    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client = new_client(site, connection);
    if (client)
        wg_peers_add(&site->peers, &client->peer, fd, wg_site_now_ns(site));
    else
        shutdown(fd, SHUT_RDWR);
    *socket_context = client;
}
