/* Turns an address that an operator typed into what libcurl needs to send requests there. */
#pragma once

#include "wavegauge/problem.h"

#define WG_URL_SIZE 2048

struct wg_endpoint {
    char name[WG_URL_SIZE];        /* for messages, so without a password */
    char base[WG_URL_SIZE];        /* the URL that a path is appended to */
    char connect_to[WG_URL_SIZE];  /* for CURLOPT_CONNECT_TO, or empty */
    char host_header[WG_URL_SIZE]; /* the whole line, or empty */
    const char *socket;            /* NULL unless it is a socket file; points into the text */
    bool uses_tls;
    bool must_be_roots; /* a reply counts only if a process of root's sent it */
};

/* Takes a URL, unix:PATH, or HOST[:PORT], which means the daemon's default port and, if
 * `prefer_tls`, https. Unless NULL, `server_name` is what its certificate must be for. */
int wg_endpoint_parse(const char *text, bool prefer_tls, const char *server_name,
                      struct wg_endpoint *ret, struct wg_problem *ret_problem);
