#include "daemon/http/routes.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>

#include "daemon/export/api.h"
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
    enum wg_api_document document;
    const struct wg_output *output;
    struct wg_store *store;
    const char *rest;                     /* of the path, after the route's */
    const char *gpu, *workload_id, *keys; /* Each is NULL unless the query gives it. */
};

struct route {
    const char *path; /* if it ends with a slash, a name follows */

    /* Appends the body. Returns 0, -ENOENT, -EAGAIN while the store reads the disk, or -ENOMEM. */
    int (*answer)(const struct question *question, struct wg_buffer *body);
    const char *otherwise; /* the message for -ENOENT */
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

static int answer_document(const struct question *question, struct wg_buffer *body)
{
    char address[WG_PCI_SIZE];
    const struct wg_api_filter filter = {
        lowercase_address(question->rest[0] ? question->rest : question->gpu, address),
        question->workload_id,
        question->keys,
    };

    return wg_api_write(question->output, question->document, &filter, body);
}

static int answer_jobs(const struct question *question, struct wg_buffer *body)
{
    char address[WG_PCI_SIZE];
    const struct wg_report_filter filter = {
        .gpu = lowercase_address(question->gpu, address),
        .name = question->workload_id,
        .viewer = question->output->viewer,
    };

    return wg_reports_write_list(question->output->reports, &filter, body);
}

static int answer_job(const struct question *question, struct wg_buffer *body)
{
    const char *slash = strchr(question->rest, '/');
    char kind[LONGEST_KIND];
    struct wg_report_filter filter = { .kind = kind, .viewer = question->output->viewer };

    if (!slash ||
        !wg_text_format(kind, sizeof(kind), "%.*s", (int)(slash - question->rest), question->rest))
        return -ENOENT;
    filter.name = slash + 1;
    return wg_reports_write_latest(question->output->reports, &filter, body);
}

static int answer_boards(const struct question *question, struct wg_buffer *body)
{
    return wg_boards_write(question->store, question->gpu, body);
}

static int answer_clear(const struct question *question, struct wg_buffer *body)
{
    int r = wg_store_clear(question->store, question->rest,
                           wg_timestamp(question->output->model->wall_ns));

    return r < 0 ? r : wg_boards_write(question->store, question->rest, body);
}

static int answer_healthy(const struct question *question, struct wg_buffer *body)
{
    wg_buffer_add_text(body, "OK\n");
    return wg_model_summarize(question->output->model).healthy ? 0 : -ENOENT;
}

static int answer_ready(const struct question *question, struct wg_buffer *body)
{
    wg_buffer_add_text(body, "OK\n");
    return question->output->model->ready ? 0 : -ENOENT;
}

static const struct route routes[] = {
    { "/-/healthy", answer_healthy, "the sampler is not reporting", .is_probe = true },
    { "/-/ready", answer_ready, "some collectors have not run yet", .is_probe = true },
    { "/api/v1/gpus", answer_document, NO_SUCH_GPU, WG_API_GPUS },
    { "/api/v1/gpus/", answer_document, NO_SUCH_GPU, WG_API_GPU },
    { "/api/v1/processes", answer_document, NO_SUCH_GPU, WG_API_PROCESSES },
    { "/api/v1/workloads", answer_document, NO_SUCH_GPU, WG_API_WORKLOADS },
    { "/api/v1/queues", answer_document, NO_SUCH_GPU, WG_API_QUEUES },
    { "/api/v1/history", answer_document, NO_SUCH_GPU, WG_API_HISTORY },
    { "/api/v1/events", answer_document, NO_SUCH_GPU, WG_API_EVENTS },
    { "/api/v1/findings", answer_document, NO_SUCH_GPU, WG_API_FINDINGS },
    { "/api/v1/snapshot", answer_document, NO_SUCH_GPU, WG_API_SNAPSHOT },
    { "/api/v1/jobs", answer_jobs, NO_SUCH_GPU },
    { "/api/v1/jobs/", answer_job, "no such job; /api/v1/jobs lists them by kind and id" },
    { "/api/v1/boards", answer_boards, NO_SUCH_BOARD },
    { "/api/v1/boards/", answer_clear, NO_SUCH_BOARD, .changes_state = true },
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

static void answer_route(const struct route *route, struct wg_receiver *receiver,
                         const struct wg_request *request, struct wg_reply *reply)
{
    const struct wg_output output = poll_for(receiver, request->viewer);
    const struct question question = {
        .document = route->document,
        .output = &output,
        .store = wg_receiver_store(receiver),
        .rest = request->path + strlen(route->path),
        .gpu = unless_empty(request->gpu),
        .workload_id = unless_empty(request->workload_id),
        .keys = unless_empty(request->keys),
    };
    int r = route->answer(&question, &reply->body);

    reply->content_type = route->is_probe ? PLAIN_TEXT : JSON;
    reply->is_early = r == -EAGAIN;
    if (r == -ENOENT)
        wg_reply_error(reply, route->is_probe ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_NOT_FOUND,
                       route->otherwise);
    else if (r == -EAGAIN)
        wg_reply_error(reply, MHD_HTTP_SERVICE_UNAVAILABLE, "the store's disk is slow to answer");
    else if (r < 0)
        wg_reply_error(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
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
        answer_route(route, receiver, request, reply);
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
