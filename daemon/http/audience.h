/* Decides which clients without credentials are answered, and whose jobs they see. */
#pragma once

#include "daemon/http/server.h"
#include "wavegauge/viewer.h"

/* It starts zeroed, except for `options`, which it borrows. */
struct wg_audience {
    const struct wg_http_options *options;
    const char *privacy_reason; /* NULL while the site shows every job to every user */
    uint64_t next_check_ns;
};

/* Whether --web.allow admits a client of the port. */
bool wg_audience_admits(const struct wg_audience *audience, const struct sockaddr *address);

/* Whether an admitted client sees only its own jobs. If so, `ret` says who it is. */
bool wg_audience_restricts(struct wg_audience *audience, int fd, const struct sockaddr *address,
                           uint64_t now_ns, struct wg_viewer *ret);
