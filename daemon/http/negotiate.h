/* Chooses a reply's format and encoding. It borrows each header, which is NULL if it is absent. */
#pragma once

#include "daemon/export/exposition.h"

/* Text 0.0.4, unless the client prefers OpenMetrics 1.0 by name. */
enum wg_exposition wg_negotiate_format(const char *accept);

bool wg_negotiate_gzip(const char *accept_encoding);
