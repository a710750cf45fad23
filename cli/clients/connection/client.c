#include "cli/clients/connection/client.h"

#include <errno.h>
#include <unistd.h>

#include "cli/clients/connection/demo_daemon.h"
#include "cli/clients/connection/transfer.h"
#include "wavegauge/text.h"

#define DEFAULT_TIMEOUT_NS (4 * WG_SECOND)

/* With its defaults nginx refuses a URL of over 8 kB, and other proxies refuse less. */
#define LONGEST_TARGET 4000

#define DEMO_POLL_US 50000
#define DEMO_POLLS 600
#define DEMO_TIMEOUT_NS (30 * WG_SECOND)
#define HTTP_NOT_READY 503

struct wg_client {
    struct wg_http_config config;
    struct wg_demo_daemon demo;
    struct wg_transfer transfer;
    uint64_t timeout_ns;

    struct wg_endpoint first;
    struct wg_endpoint fallback; /* tried if `first` refuses to connect; unnamed if there is none */
    const struct wg_endpoint *used;
};

static int add_endpoint(struct wg_client *client, const char *text, struct wg_endpoint *endpoint,
                        struct wg_problem *problem)
{
    return wg_endpoint_parse(text, client->config.has_tls, client->config.server_name, endpoint,
                             problem);
}

static int use_demo(struct wg_client *client, const char *scenario, struct wg_problem *problem)
{
    int r = wg_demo_daemon_start(scenario, &client->demo);
    if (r < 0)
        return wg_problem_set(problem, "cannot start the demo: %s", wg_error_text(r));
    if (add_endpoint(client, client->demo.url, &client->first, problem) < 0)
        return -EINVAL;
    wg_text_format(client->first.name, WG_URL_SIZE, "scenario %s", scenario);

    /* If the demo never becomes ready, the first real request reports the cause. */
    for (int i = 0; i < DEMO_POLLS; i++) {
        wg_transfer_run(&client->transfer, &client->first, "/-/ready", NULL, DEMO_TIMEOUT_NS);
        if (client->transfer.status != HTTP_NOT_READY)
            break;
        usleep(DEMO_POLL_US);
    }
    return 0;
}

static int set_up(struct wg_client *client, const struct wg_client_options *options,
                  struct wg_problem *problem)
{
    if (wg_http_config_load(options->config_file, &client->config, problem) < 0)
        return -EINVAL;

    int r = wg_transfer_open(&client->transfer, &client->config);
    if (r < 0)
        return wg_problem_set(problem, "cannot set up libcurl: %s", wg_error_text(r));

    if (options->scenario)
        return use_demo(client, options->scenario, problem);
    if (options->url)
        return add_endpoint(client, options->url, &client->first, problem);
    if (add_endpoint(client, WG_CLIENT_DEFAULT_SOCKET, &client->first, problem) < 0)
        return -EINVAL;
    r = add_endpoint(client, "127.0.0.1", &client->fallback, problem);

    /* While the daemon is down, any user can bind its port and answer in its place. */
    client->fallback.must_be_roots = geteuid() == 0;
    return r;
}

int wg_client_new(const struct wg_client_options *options, struct wg_client **ret,
                  struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = calloc(1, sizeof(*client));

    if (!client)
        return wg_problem_set(ret_problem, "out of memory");
    client->timeout_ns = options->timeout_ns ? options->timeout_ns : DEFAULT_TIMEOUT_NS;
    client->used = &client->first;

    if (set_up(client, options, ret_problem) < 0)
        return -EINVAL;
    *ret = WG_STEAL(client);
    return 0;
}

void wg_client_freep(struct wg_client **client)
{
    if (!*client)
        return;

    wg_transfer_close(&(*client)->transfer);
    wg_demo_daemon_stop(&(*client)->demo);
    wg_http_config_free(&(*client)->config);
    free(WG_STEAL(*client));
}

/* With a `form`, which may be empty, it is a POST. */
static int request(struct wg_client *client, const struct wg_endpoint *endpoint, const char *target,
                   const char *form, json_t **ret, struct wg_problem *problem)
{
    client->used = endpoint;
    wg_transfer_run(&client->transfer, endpoint, target, form, client->timeout_ns);
    return wg_reply_read(&client->transfer, endpoint, ret, problem);
}

/* If the fallback fails too, the problem tells of whichever failure the user can act on. */
static int get_from_fallback(struct wg_client *client, const char *target, json_t **ret,
                             struct wg_problem *problem)
{
    bool was_denied = client->transfer.os_error == EACCES;
    struct wg_problem first = *problem;
    struct wg_problem second;

    int r = request(client, &client->fallback, target, NULL, ret, &second);
    if (r == 0)
        return 0;

    bool is_absent = client->transfer.result == CURLE_COULDNT_CONNECT;
    if (was_denied)
        wg_problem_set(problem, "%s; %s", first.text, second.text);
    else if (is_absent)
        wg_problem_set(problem, "no daemon is listening on %s or %s; is wavegauge running?",
                       client->first.name, client->fallback.name);
    else
        *problem = second;
    return is_absent ? -ECONNREFUSED : r;
}

int wg_client_get(struct wg_client *client, const char *path, const char *const *query,
                  json_t **ret, struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer target = { 0 };

    wg_buffer_printf(&target, "%s", path);
    for (size_t i = 0; query && query[i]; i += 2) {
        char *value = curl_easy_escape(client->transfer.easy, query[i + 1], 0);

        target.failed |= !value;
        wg_buffer_printf(&target, "%c%s=%s", i == 0 ? '?' : '&', query[i], value ? value : "");
        curl_free(value);
    }
    if (target.failed)
        return wg_problem_set(ret_problem, "out of memory");
    if (query && query[0] && target.size > LONGEST_TARGET)
        return request(client, &client->first, path, target.data + strlen(path) + 1, ret,
                       ret_problem);

    int r = request(client, &client->first, target.data, NULL, ret, ret_problem);
    if (client->transfer.result == CURLE_COULDNT_CONNECT && client->fallback.name[0])
        return get_from_fallback(client, target.data, ret, ret_problem);
    return r;
}

int wg_client_post(struct wg_client *client, const char *path, json_t **ret,
                   struct wg_problem *ret_problem)
{
    return request(client, &client->first, path, "", ret, ret_problem);
}

const char *wg_client_address(const struct wg_client *client)
{
    return client->used->name;
}

int wg_client_refuse_reply(const struct wg_client *client, struct wg_problem *ret_problem)
{
    return wg_problem_set(ret_problem, "the reply of %s is not that of wavegauge",
                          client->used->name);
}

void wg_client_while_waiting(struct wg_client *client, bool (*go_on)(void *), void *context)
{
    client->transfer.go_on = go_on;
    client->transfer.context = context;
}
