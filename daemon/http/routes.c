#include "daemon/http/routes.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>

#include "daemon/export/api.h"
#include "daemon/http/negotiate.h"
#include "daemon/page/page.h"
#include "daemon/service/receiver.h"

#define JSON "application/json"
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct route {
    const char *path;
    void (*answer)(const struct route *route, const struct wg_model *model,
                   struct wg_api_filter filter, struct wg_reply *reply);
    enum wg_api_document document;
    bool ends_with_gpu; /* a PCI address follows the path */
    bool is_probe;      /* stays under --web.disable-api */
};

void wg_reply_error(struct wg_reply *reply, unsigned status, const char *message)
{
    reply->status = status;
    reply->content_type = JSON;
    wg_buffer_clear(&reply->body);
    wg_buffer_printf(&reply->body, "{\"error\":\"%s\"}\n", message);
}

static void answer_metrics(const struct wg_model *model, const char *accept, struct wg_reply *reply)
{
    static const char *const content_types[] = {
        [WG_EXPOSITION_TEXT] = "text/plain; version=0.0.4; charset=utf-8",
        [WG_EXPOSITION_OPENMETRICS] = "application/openmetrics-text; version=1.0.0; charset=utf-8",
    };
    enum wg_exposition format = wg_negotiate_format(accept);

    reply->content_type = content_types[format];
    if (wg_exposition_write(model, format, &reply->body) < 0)
        wg_reply_error(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

/* Other tools print PCI addresses in capitals. */
static bool spell_address(const char *given, char ret[WG_PCI_SIZE])
{
    size_t size = strlen(given);

    if (size >= WG_PCI_SIZE)
        return false;
    for (size_t i = 0; i <= size; i++)
        ret[i] = (char)tolower((unsigned char)given[i]);
    return true;
}

static void answer_document(const struct route *route, const struct wg_model *model,
                            struct wg_api_filter filter, struct wg_reply *reply)
{
    char address[WG_PCI_SIZE];
    int r = -ENOENT;

    if (!filter.gpu || spell_address(filter.gpu, address)) {
        filter.gpu = filter.gpu ? address : NULL;
        r = wg_api_write(model, route->document, &filter, &reply->body);
    }

    reply->content_type = JSON;
    if (r == -ENOENT)
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND,
                       "no such GPU; /api/v1/gpus lists them by PCI address");
    else if (r < 0)
        wg_reply_error(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

static void answer_probe(bool good, const char *otherwise, struct wg_reply *reply)
{
    reply->content_type = PLAIN_TEXT;
    if (good)
        wg_buffer_add_text(&reply->body, "OK\n");
    else
        wg_reply_error(reply, MHD_HTTP_SERVICE_UNAVAILABLE, otherwise);
}

static void answer_healthy(const struct route *route, const struct wg_model *model,
                           struct wg_api_filter filter, struct wg_reply *reply)
{
    (void)route;
    (void)filter;
    answer_probe(wg_model_summarize(model).healthy, "the sampler is not reporting", reply);
}

static void answer_ready(const struct route *route, const struct wg_model *model,
                         struct wg_api_filter filter, struct wg_reply *reply)
{
    (void)route;
    (void)filter;
    answer_probe(wg_model_summarize(model).ready, "some collectors have not run yet", reply);
}

static const struct route routes[] = {
    { "/-/healthy", answer_healthy, .is_probe = true },
    { "/-/ready", answer_ready, .is_probe = true },
    { "/api/v1/gpus", answer_document, WG_API_GPUS },
    { "/api/v1/gpus/", answer_document, WG_API_GPU, .ends_with_gpu = true },
    { "/api/v1/processes", answer_document, WG_API_PROCESSES },
    { "/api/v1/workloads", answer_document, WG_API_WORKLOADS },
    { "/api/v1/queues", answer_document, WG_API_QUEUES },
    { "/api/v1/history", answer_document, WG_API_HISTORY },
    { "/api/v1/events", answer_document, WG_API_EVENTS },
    { "/api/v1/findings", answer_document, WG_API_FINDINGS },
    { "/api/v1/snapshot", answer_document, WG_API_SNAPSHOT },
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(routes); i++) {
        struct wg_span rest = wg_span_of(path);

        if (wg_span_skip(&rest, routes[i].path) && routes[i].ends_with_gpu == (rest.size > 0))
            return &routes[i];
    }
    return NULL;
}

bool wg_routes_is_probe(const char *path)
{
    const struct route *route = find_route(path);

    return route && route->is_probe;
}

static const struct wg_page_asset *find_asset(const char *path)
{
    for (const struct wg_page_asset *asset = wg_page_assets; asset->path; asset++) {
        if (strcmp(path, asset->path) == 0)
            return asset;
    }
    return NULL;
}

static const char *unless_empty(const char *text)
{
    return text && text[0] ? text : NULL;
}

void wg_routes_answer(const struct wg_http_options *options, struct wg_receiver *receiver,
                      const struct wg_request *request, struct wg_reply *reply)
{
    reply->status = MHD_HTTP_OK;
    if (strcmp(request->path, options->telemetry_path) == 0) {
        answer_metrics(wg_receiver_poll(receiver), request->accept, reply);
        return;
    }

    const struct route *route = find_route(request->path);
    const struct wg_page_asset *asset = find_asset(request->path);

    if (!route && !asset) {
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND, "no such path");
    } else if (options->disable_api && !(route && route->is_probe)) {
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND, "turned off by --web.disable-api");
    } else if (route) {
        const char *gpu = route->ends_with_gpu ? request->path + strlen(route->path) : request->gpu;
        struct wg_api_filter filter = { unless_empty(gpu), unless_empty(request->workload_id) };

        route->answer(route, wg_receiver_poll(receiver), filter, reply);
    } else {
        reply->content_type = asset->content_type;
        wg_buffer_add(&reply->body, asset->data, asset->size);
    }
}

bool wg_routes_can_serve_metrics_at(const char *path)
{
    struct wg_span rest = wg_span_of(path);

    for (const char *each = path; *each; each++) {
        if (!isalnum((unsigned char)*each) && !strchr("/-._~", *each))
            return false;
    }
    return path[0] == '/' && !wg_span_skip(&rest, "/api/") && !wg_span_skip(&rest, "/-/");
}
