/* Holds the web configuration, with the keys and certificates that it names. It is immutable and
 * counts references: a reload makes a new one, and open connections keep the old one alive. */
#pragma once

#include <gnutls/gnutls.h>

#include "daemon/http/watch.h"
#include "daemon/http/web_config.h"

struct wg_access {
    unsigned references;
    struct wg_web_config config;
    gnutls_certificate_credentials_t credentials; /* NULL without TLS */
    gnutls_priority_t priority;
};

/* A NULL path gives plain HTTP for everyone. Relative paths in the file start at its directory.
 * Even after a failure, `ret_watch` lists the files that were read. */
int wg_access_load(const char *path, struct wg_access **ret, struct wg_watch *ret_watch,
                   struct wg_problem *ret_problem);

struct wg_access *wg_access_ref(struct wg_access *access);

/* Accepts NULL. */
void wg_access_unref(struct wg_access *access);

/* Readies a session for its handshake, which then fails for a client that is not admitted. The
 * session borrows `access`. */
int wg_access_secure(struct wg_access *access, gnutls_session_t session);

/* Checks the client certificate of a session, which may have begun under other settings. */
bool wg_access_admits(const struct wg_access *access, gnutls_session_t session);
