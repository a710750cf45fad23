#include "cli/clients/connection/transfer.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wavegauge/socket_peer.h"
#include "wavegauge/text.h"

#define LARGEST_REPLY_BYTES ((size_t)64 * 1024 * 1024)
#define LARGEST_TREE_BYTES ((size_t)256 * 1024 * 1024)
#define MOST_REDIRECTS 10L
#define WAIT_MS 30

/* A small body can unpack and parse to gigabytes, so each value is charged roughly what jansson
 * will allocate for it. */
static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    static const uint16_t cost[UINT8_MAX + 1] = {
        ['{'] = 256, ['['] = 128, [':'] = 96, [','] = 48
    };
    struct wg_transfer *transfer = context;
    struct wg_buffer *body = &transfer->body;

    for (size_t i = 0; i < size * count; i++)
        transfer->parsed_bytes += cost[(uint8_t)data[i]];
    wg_buffer_add(body, data, size * count);

    bool fits = body->size <= LARGEST_REPLY_BYTES && transfer->parsed_bytes <= LARGEST_TREE_BYTES;
    return fits && !body->failed ? size * count : 0;
}

/* With GnuTLS, libcurl takes certificates only by a file's name. */
static int set_pem(struct wg_transfer *transfer, enum wg_credential credential, CURLoption option)
{
    const char *text = transfer->config->credentials[credential].text;
    char path[32];

    if (!text)
        return 0;

    int fd = transfer->pem_fds[credential] = memfd_create("pem", MFD_CLOEXEC);
    if (fd < 0 || dprintf(fd, "%s\n", text) < 0)
        return -errno;

    wg_text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
    return curl_easy_setopt(transfer->easy, option, path) == CURLE_OK ? 0 : -ENOTSUP;
}

static int set_tls(struct wg_transfer *transfer)
{
    const struct wg_http_config *config = transfer->config;
    long lowest = config->min_version == 13 ? CURL_SSLVERSION_TLSv1_3 : CURL_SSLVERSION_TLSv1_2;
    long highest = config->max_version == 12 ? CURL_SSLVERSION_MAX_TLSv1_2 : 0;

    curl_easy_setopt(transfer->easy, CURLOPT_SSLVERSION, lowest | highest);
    curl_easy_setopt(transfer->easy, CURLOPT_SSL_VERIFYPEER, config->skip_verification ? 0L : 1L);
    curl_easy_setopt(transfer->easy, CURLOPT_SSL_VERIFYHOST, config->skip_verification ? 0L : 2L);

    /* The operator's authority replaces the system's. */
    if (config->credentials[WG_CREDENTIAL_CA].text)
        curl_easy_setopt(transfer->easy, CURLOPT_CAPATH, NULL);

    int r = set_pem(transfer, WG_CREDENTIAL_CA, CURLOPT_CAINFO);
    if (r == 0)
        r = set_pem(transfer, WG_CREDENTIAL_CERT, CURLOPT_SSLCERT);
    return r < 0 ? r : set_pem(transfer, WG_CREDENTIAL_KEY, CURLOPT_SSLKEY);
}

int wg_transfer_open(struct wg_transfer *transfer, const struct wg_http_config *config)
{
    *transfer = (struct wg_transfer){ .config = config };
    for (enum wg_credential i = 0; i < WG_CREDENTIAL_COUNT; i++)
        transfer->pem_fds[i] = -1;

    CURL *easy = transfer->easy = curl_easy_init();
    transfer->multi = curl_multi_init();
    if (!easy || !transfer->multi)
        return -ENOMEM;

    curl_easy_setopt(easy, CURLOPT_USERAGENT, "wavegauge/" WG_VERSION);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, MOST_REDIRECTS);
    curl_easy_setopt(easy, CURLOPT_USERNAME, config->credentials[WG_CREDENTIAL_USER].text);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, config->credentials[WG_CREDENTIAL_PASSWORD].text);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, config->no_proxy);
    if (!config->enable_http2)
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    /* Without this, a silent name server outlasts the timeout. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#else
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    return set_tls(transfer);
}

void wg_transfer_close(struct wg_transfer *transfer)
{
    if (!transfer->config)
        return;

    curl_easy_cleanup(transfer->easy);
    curl_multi_cleanup(transfer->multi);
    wg_buffer_free(&transfer->body);
    for (enum wg_credential i = 0; i < WG_CREDENTIAL_COUNT; i++) {
        if (transfer->pem_fds[i] >= 0)
            close(transfer->pem_fds[i]);
    }
}

/* As in Prometheus, http_proxy applies only on request, since clusters set it for the Internet. */
static const char *proxy_for(const struct wg_http_config *config,
                             const struct wg_endpoint *endpoint)
{
    if (endpoint->socket)
        return "";
    if (config->proxy_url)
        return config->proxy_url;
    return config->proxy_from_environment ? NULL : "";
}

static CURLcode wait_for_end(struct wg_transfer *transfer)
{
    int count;

    while (curl_multi_perform(transfer->multi, &count) == CURLM_OK) {
        const CURLMsg *message = curl_multi_info_read(transfer->multi, &count);

        if (message)
            return message->data.result;
        if (transfer->go_on && !transfer->go_on(transfer->context))
            return CURLE_ABORTED_BY_CALLBACK;
        curl_multi_poll(transfer->multi, NULL, 0, WAIT_MS, NULL);
    }
    return CURLE_FAILED_INIT;
}

void wg_transfer_run(struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                     const char *target, const char *form, uint64_t timeout_ns)
{
    struct curl_slist connect_to = { (char *)endpoint->connect_to };
    struct curl_slist with_host = { (char *)endpoint->host_header, transfer->config->headers };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer url = { 0 };
    CURL *easy = transfer->easy;

    wg_buffer_printf(&url, "%s%s", endpoint->base, target);
    curl_easy_setopt(easy, CURLOPT_URL, url.failed ? NULL : url.data);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, form ? form : "");
    curl_easy_setopt(easy, form ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION,
                     (long)(transfer->config->follow_redirects && !endpoint->must_be_roots));
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, endpoint->socket);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to.data[0] ? &connect_to : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, with_host.data[0] ? &with_host : with_host.next);
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy_for(transfer->config, endpoint));
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, endpoint->socket ? NULL : "gzip");
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(timeout_ns / WG_MILLISECOND));

    wg_buffer_clear(&transfer->body);
    transfer->parsed_bytes = 0;
    transfer->detail[0] = '\0';
    transfer->result = curl_multi_add_handle(transfer->multi, easy) == CURLM_OK
                           ? wait_for_end(transfer)
                           : CURLE_FAILED_INIT;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &transfer->status);
    curl_easy_getinfo(easy, CURLINFO_OS_ERRNO, &transfer->os_error);

    curl_socket_t fd = CURL_SOCKET_BAD;
    transfer->server_uid = UINT32_MAX;
    if (endpoint->must_be_roots && curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &fd) == CURLE_OK)
        wg_socket_peer_uid(fd, &transfer->server_uid);
    curl_multi_remove_handle(transfer->multi, easy);

    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, NULL);
}
