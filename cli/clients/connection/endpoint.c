/* Turns an address that an operator typed into what libcurl needs to send requests there. */
#include "cli/clients/connection/transfer.h"

#include <curl/curl.h>
#include <string.h>

#include "cli/clients/connection/client.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

static void free_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

static bool get_part(CURLU *url, CURLUPart part, unsigned flags, char ret[WG_URL_SIZE])
{
    char *text = NULL;
    bool found =
        curl_url_get(url, part, &text, flags) == CURLUE_OK && wg_text_copy(ret, WG_URL_SIZE, text);

    curl_free(text);
    return found;
}

static bool get_base(CURLU *url, char ret[WG_URL_SIZE])
{
    if (!get_part(url, CURLUPART_URL, 0, ret))
        return false;
    for (size_t length = strlen(ret); length > 0 && ret[length - 1] == '/'; length--)
        ret[length - 1] = '\0';
    return true;
}

static bool read_url(CURLU *url, const char *text, bool prefer_tls, struct wg_endpoint *endpoint)
{
    bool is_bare = !strstr(text, "://");
    const char *scheme = prefer_tls ? "https://" : "http://";
    char part[WG_URL_SIZE];

    if (!wg_text_format(part, sizeof(part), "%s%s", is_bare ? scheme : "", text) ||
        curl_url_set(url, CURLUPART_URL, part, 0) != CURLUE_OK || strpbrk(text, "?#"))
        return false;
    if (is_bare && !get_part(url, CURLUPART_PORT, 0, part))
        curl_url_set(url, CURLUPART_PORT, WG_CLIENT_DEFAULT_PORT, 0);
    if (!get_part(url, CURLUPART_SCHEME, 0, part))
        return false;

    endpoint->uses_tls = strcmp(part, "https") == 0;
    return endpoint->uses_tls || strcmp(part, "http") == 0;
}

static bool describe(CURLU *url, char ret[WG_URL_SIZE])
{
    WG_CLEANUP(free_url) CURLU *shown = curl_url_dup(url);

    return shown && curl_url_set(shown, CURLUPART_USER, NULL, 0) == CURLUE_OK &&
           curl_url_set(shown, CURLUPART_PASSWORD, NULL, 0) == CURLUE_OK && get_base(shown, ret);
}

/* libcurl checks the certificate against the URL's host, so the real host moves out of the URL. */
static bool rename_server(CURLU *url, const char *server_name, struct wg_endpoint *endpoint)
{
    char host[WG_URL_SIZE];
    char port[WG_URL_SIZE];

    return get_part(url, CURLUPART_HOST, 0, host) &&
           get_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT, port) &&
           wg_text_format(endpoint->connect_to, WG_URL_SIZE, "%s:%s:%s:%s", server_name, port, host,
                          port) &&
           wg_text_format(endpoint->host_header, WG_URL_SIZE, "Host: %s:%s", host, port) &&
           curl_url_set(url, CURLUPART_HOST, server_name, 0) == CURLUE_OK;
}

const char *wg_url_socket_path(const char *url)
{
    struct wg_span path = wg_span_of(url);

    return wg_span_skip(&path, "unix://") || wg_span_skip(&path, "unix:") || url[0] == '/'
               ? path.data
               : NULL;
}

int wg_endpoint_parse(const char *text, bool prefer_tls, const char *server_name,
                      struct wg_endpoint *ret, struct wg_problem *ret_problem)
{
    *ret = (struct wg_endpoint){ .socket = wg_url_socket_path(text) };
    if (ret->socket) {
        wg_text_copy(ret->name, WG_URL_SIZE, ret->socket);
        wg_text_copy(ret->base, WG_URL_SIZE, "http://localhost");
        return ret->socket[0] ? 0 : wg_problem_set(ret_problem, "'%s' names no socket", text);
    }

    WG_CLEANUP(free_url) CURLU *url = curl_url();
    if (!url || !read_url(url, text, prefer_tls, ret) || !describe(url, ret->name)) {
        const char *after_password = strrchr(text, '@');

        return wg_problem_set(ret_problem,
                              "'%s' is not an address such as http://HOST:PORT or unix:PATH",
                              after_password ? after_password : text);
    }
    if ((server_name && ret->uses_tls && !rename_server(url, server_name, ret)) ||
        !get_base(url, ret->base))
        return wg_problem_set(ret_problem, "server_name is not a host's name");
    return 0;
}
