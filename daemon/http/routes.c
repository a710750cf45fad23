#include "daemon/http/routes.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>

#include "daemon/export/api.h"
#include "daemon/export/boards_json.h"
#include "daemon/http/negotiate.h"
#include "daemon/page/page.h"
#include "daemon/receiver/receiver.h"
#include "daemon/reports/reports.h"
#include "wavegauge/text.h"

#define JSON "application/json"
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define NO_SUCH_GPU "no such GPU; /api/v1/gpus lists them by PCI address"
#define NO_SUCH_BOARD "no such board; wavegauge history lists their addresses and serial numbers"
#define LONGEST_KIND 16

/* The input of a route's function. */
struct question {
    const struct wg_output *output;
    struct wg_api_filter filter;
    const char *rest; /* of the path, after the route's */
    struct wg_store *store;
};

struct route {
    const char *path; /* if it ends with a slash, a name follows */
    void (*answer)(const struct route *route, const struct question *question,
                   struct wg_reply *reply);
    enum wg_api_document document;
    bool is_probe;      /* it stays under --web.disable-api, and answers every address */
    bool changes_state; /* see wg_routes_changes_state */
};

void wg_reply_error(struct wg_reply *reply, unsigned status, const char *message)
{
    reply->status = status;
    reply->content_type = JSON;
    wg_buffer_clear(&reply->body);
    wg_buffer_printf(&reply->body, "{\"error\":\"%s\"}\n", message);
}

static void answer_metrics(const struct wg_output *output, const char *accept,
                           struct wg_reply *reply)
{
    static const char *const content_types[] = {
        [WG_EXPOSITION_TEXT] = "text/plain; version=0.0.4; charset=utf-8",
        [WG_EXPOSITION_OPENMETRICS] = "application/openmetrics-text; version=1.0.0; charset=utf-8",
    };
    enum wg_exposition format = wg_negotiate_format(accept);

    reply->content_type = content_types[format];
    if (wg_exposition_write(output, format, &reply->body) < 0)
        wg_reply_error(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

/* Other tools print PCI addresses in capitals. Text that is too long for an address is kept. */
static const char *lowercase_address(const char *given, char room[WG_PCI_SIZE])
{
    if (!given || !wg_text_copy(room, WG_PCI_SIZE, given))
        return given;
    for (char *each = room; *each; each++)
        *each = (char)tolower((unsigned char)*each);
    return room;
}

static void finish_json(int r, const char *not_found, struct wg_reply *reply)
{
    reply->content_type = JSON;
    reply->is_early = r == -EAGAIN;
    if (r == -ENOENT)
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND, not_found);
    else if (r == -EAGAIN)
        wg_reply_error(reply, MHD_HTTP_SERVICE_UNAVAILABLE, "the store's disk is slow to answer");
    else if (r < 0)
        wg_reply_error(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

static void answer_document(const struct route *route, const struct question *question,
                            struct wg_reply *reply)
{
    char address[WG_PCI_SIZE];
    const struct wg_api_filter filter = {
        lowercase_address(question->rest[0] ? question->rest : question->filter.gpu, address),
        question->filter.workload_id,
        question->filter.keys,
    };

    finish_json(wg_api_write(question->output, route->document, &filter, &reply->body), NO_SUCH_GPU,
                reply);
}

static void answer_jobs(const struct route *route, const struct question *question,
                        struct wg_reply *reply)
{
    char address[WG_PCI_SIZE];
    const struct wg_report_filter filter = { .gpu =
                                                 lowercase_address(question->filter.gpu, address),
                                             .name = question->filter.workload_id,
                                             .viewer = question->output->viewer };

    (void)route;
    finish_json(wg_reports_write_list(question->output->reports, &filter, &reply->body),
                NO_SUCH_GPU, reply);
}

static void answer_job(const struct route *route, const struct question *question,
                       struct wg_reply *reply)
{
    const char *slash = strchr(question->rest, '/');
    char kind[LONGEST_KIND];
    int r = -ENOENT;

    (void)route;
    if (slash &&
        wg_text_format(kind, sizeof(kind), "%.*s", (int)(slash - question->rest), question->rest))
        r = wg_reports_write_latest(
            question->output->reports,
            &(struct wg_report_filter){
                .kind = kind, .name = slash + 1, .viewer = question->output->viewer },
            &reply->body);
    finish_json(r, "no such job; /api/v1/jobs lists them by kind and id", reply);
}

static void answer_boards(const struct route *route, const struct question *question,
                          struct wg_reply *reply)
{
    (void)route;
    finish_json(wg_boards_write(question->store, question->filter.gpu, &reply->body), NO_SUCH_BOARD,
                reply);
}

static void answer_clear(const struct route *route, const struct question *question,
                         struct wg_reply *reply)
{
    int r = wg_store_clear(question->store, question->rest,
                           wg_timestamp(question->output->model->wall_ns));

    (void)route;
    finish_json(r < 0 ? r : wg_boards_write(question->store, question->rest, &reply->body),
                NO_SUCH_BOARD, reply);
}

static void answer_probe(bool good, const char *otherwise, struct wg_reply *reply)
{
    reply->content_type = PLAIN_TEXT;
    if (good)
        wg_buffer_add_text(&reply->body, "OK\n");
    else
        wg_reply_error(reply, MHD_HTTP_SERVICE_UNAVAILABLE, otherwise);
}

static void answer_healthy(const struct route *route, const struct question *question,
                           struct wg_reply *reply)
{
    (void)route;
    answer_probe(wg_model_summarize(question->output->model).healthy,
                 "the sampler is not reporting", reply);
}

static void answer_ready(const struct route *route, const struct question *question,
                         struct wg_reply *reply)
{
    (void)route;
    answer_probe(wg_model_summarize(question->output->model).ready,
                 "some collectors have not run yet", reply);
}

static const struct route routes[] = {
    { "/-/healthy", answer_healthy, .is_probe = true },
    { "/-/ready", answer_ready, .is_probe = true },
    { "/api/v1/gpus", answer_document, WG_API_GPUS },
    { "/api/v1/gpus/", answer_document, WG_API_GPU },
    { "/api/v1/processes", answer_document, WG_API_PROCESSES },
    { "/api/v1/workloads", answer_document, WG_API_WORKLOADS },
    { "/api/v1/queues", answer_document, WG_API_QUEUES },
    { "/api/v1/history", answer_document, WG_API_HISTORY },
    { "/api/v1/events", answer_document, WG_API_EVENTS },
    { "/api/v1/findings", answer_document, WG_API_FINDINGS },
    { "/api/v1/jobs", answer_jobs },
    { "/api/v1/jobs/", answer_job },
    { "/api/v1/boards", answer_boards },
    { "/api/v1/boards/", answer_clear, .changes_state = true },
    { "/api/v1/snapshot", answer_document, WG_API_SNAPSHOT },
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(routes); i++) {
        struct wg_span rest = wg_span_of(path);
        bool takes_name = strrchr(routes[i].path, '/')[1] == '\0';

        if (wg_span_skip(&rest, routes[i].path) && takes_name == (rest.size > 0))
            return &routes[i];
    }
    return NULL;
}

bool wg_routes_is_probe(const char *path)
{
    const struct route *route = find_route(path);

    return route && route->is_probe;
}

bool wg_routes_changes_state(const char *path)
{
    const struct route *route = find_route(path);

    return route && route->changes_state;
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

static struct wg_output poll_for(struct wg_receiver *receiver, const struct wg_viewer *viewer)
{
    struct wg_output output = *wg_receiver_poll(receiver);

    output.viewer = viewer;
    return output;
}

void wg_routes_answer(const struct wg_http_options *options, struct wg_receiver *receiver,
                      const struct wg_request *request, struct wg_reply *reply)
{
    reply->status = MHD_HTTP_OK;
    reply->is_early = false;
    if (strcmp(request->path, options->telemetry_path) == 0) {
        const struct wg_output output = poll_for(receiver, request->viewer);

        answer_metrics(&output, request->accept, reply);
        return;
    }

    const struct route *route = find_route(request->path);
    const struct wg_page_asset *asset = find_asset(request->path);

    if (!route && !asset) {
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND, "no such path");
    } else if (options->disable_api && !(route && route->is_probe)) {
        wg_reply_error(reply, MHD_HTTP_NOT_FOUND, "turned off by --web.disable-api");
    } else if (route) {
        const struct wg_output output = poll_for(receiver, request->viewer);
        const struct question question = {
            &output,
            { unless_empty(request->gpu), unless_empty(request->workload_id),
              unless_empty(request->keys) },
            request->path + strlen(route->path),
            wg_receiver_store(receiver),
        };

        route->answer(route, &question, reply);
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
