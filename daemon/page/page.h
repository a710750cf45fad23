/* Holds the live page's files as constants, which Embed.cmake makes from daemon/page/assets. */
#pragma once

#include <stddef.h>

struct wg_page_asset {
    const char *path; /* the URL path: "/" for the page itself */
    const char *content_type;
    const unsigned char *data;
    size_t size;
};

/* Ends with a row whose path is NULL. */
extern const struct wg_page_asset wg_page_assets[];
