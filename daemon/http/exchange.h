/* Handles a connection's requests, from the credentials to the last byte of the reply. The
 * wg_exchange functions are libmicrohttpd's callbacks, and their context is a wg_site. */
#pragma once

#include <libdeflate.h>
#include <microhttpd.h>

#include "daemon/http/access.h"
#include "daemon/http/audience.h"
#include "daemon/http/passwords.h"
#include "daemon/http/peers.h"
#include "daemon/http/server.h"

/* The state that all connections of one server share. The server owns it. */
struct wg_site {
    const struct wg_http_options *options;
    struct wg_audience audience;
    struct wg_receiver *receiver;
    sd_event *loop;
    sd_event_source *wake_up; /* runs the library, for work that no descriptor announces */
    struct wg_access *access;
    struct wg_passwords *passwords;
    struct wg_peers peers;
    struct libdeflate_compressor *compressor; /* NULL until a reply needs it */
    unsigned idle_runs; /* runs of the library since any client sent or received data */
};

uint64_t wg_site_now_ns(const struct wg_site *site);

/* Resumes the connections that wait for the store, since the library cannot stop before that. */
void wg_site_stop_waiting(struct wg_site *site);

void wg_exchange_on_connection(void *context, struct MHD_Connection *connection,
                               void **socket_context, enum MHD_ConnectionNotificationCode event);

enum MHD_Result wg_exchange_on_request(void *context, struct MHD_Connection *connection,
                                       const char *path, const char *method, const char *version,
                                       const char *upload, size_t *upload_size,
                                       void **request_context);

void wg_exchange_on_completed(void *context, struct MHD_Connection *connection,
                              void **request_context, enum MHD_RequestTerminationCode outcome);
