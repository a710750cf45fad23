/* The limits on what HTTP clients may use. docs/configuration.md states the same figures. */
#pragma once

#include "wavegauge/base.h"

#define WG_HTTP_MAX_CONNECTIONS 512
#define WG_HTTP_MAX_LOCAL_CONNECTIONS 128 /* both together fit into 1,024 descriptors */
#define WG_HTTP_MAX_REQUEST_BYTES ((size_t)16 * 1024)

/* Each of these limits a whole phase, so that trickling bytes buys no time. */
#define WG_HTTP_FIRST_REQUEST_NS (10 * WG_SECOND)
#define WG_HTTP_REPLY_NS (30 * WG_SECOND)
#define WG_HTTP_NEXT_REQUEST_NS (120 * WG_SECOND)

/* This bounds all unsent replies together. Past half of it, slow readers get the shorter time. */
#define WG_HTTP_MAX_REPLY_BYTES ((size_t)32 * 1024 * 1024)
#define WG_HTTP_CROWDED_REPLY_NS (2 * WG_SECOND)

/* This bounds what the kernel buffers for one connection. */
#define WG_HTTP_MAX_UNSENT_BYTES (128 * 1024)

#define WG_HTTP_MAX_PASSWORD_CHECKS 32
