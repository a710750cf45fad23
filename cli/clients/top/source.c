#include "cli/clients/top/source.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "cli/clients/connection/transfer.h"
#include "cli/clients/verdict.h"
#include "wavegauge/text.h"

/* Our own sampler counts as silent once a snapshot is this late. */
#define SAMPLER_PATIENCE_NS (5 * WG_SECOND)

/* The members of processes and workloads that `top` reads. Parsing the others would double its
 * cost on a crowded node. */
#define KEYS                                                                                       \
    "gpu,gpu_partition,workload_kind,workload_id,pid,comm,user,pod_namespace,pod_name,job_name,"   \
    "account,alias,array_id,allocated,processes,state,waves_in_flight,queues,vram_bytes,"          \
    "gtt_bytes,backlog_packets,engine_seconds_total"

static uint64_t now_ns(void)
{
    return wg_clock_ns(CLOCK_BOOTTIME);
}

static bool is_snapshot(const json_t *document)
{
    return wg_node_verdict_read(document, &(enum wg_node_verdict){ WG_NODE_OK }) &&
           json_is_array(json_object_get(document, "gpus"));
}

static int ask_daemon(struct wg_top_source *source, json_t **ret, struct wg_problem *problem)
{
    json_auto_t *snapshot = NULL;

    source->due_ns = now_ns() + source->options.interval_ns;
    int r = wg_client_get(source->client, "/api/v1/snapshot",
                          (const char *[]){ "keys", KEYS, NULL }, &snapshot, problem);
    if (r < 0)
        return r;
    if (!is_snapshot(snapshot))
        return wg_client_refuse_reply(source->client, problem);
    *ret = WG_STEAL(snapshot);
    return 1;
}

static int start_sampler(struct wg_top_source *source, struct wg_problem *problem)
{
    const struct wg_top_source_options *options = &source->options;

    /* The screen shows only the latest sample of the waves, and on a Radeon each costs three
     * messages to the firmware. They are therefore read no more often than the sensors. */
    const char *arguments[16] = { "dump", "--format=json", "--log.level=error",
                                  "--sample.waves=2s" };
    size_t count = 4;
    char every[48];

    wg_text_format(every, sizeof(every), "--every=%" PRIu64 "ms",
                   options->interval_ns / WG_MILLISECOND);
    if (!options->once)
        arguments[count++] = every;
    if (options->root) {
        arguments[count++] = "--path.rootfs";
        arguments[count++] = options->root;
    }
    if (options->registers) {
        arguments[count++] = "--registers";
        arguments[count++] = options->registers;
    }

    int r = wg_top_child_start(&source->sampler, arguments);
    return r < 0 ? wg_problem_set(problem, "cannot start to sample: %s", wg_error_text(r)) : 0;
}

/* Takes the whole lines out of the sampler's output, and returns the newest snapshot or NULL. Any
 * other line is an error message. */
static json_t *take_lines(struct wg_top_source *source)
{
    struct wg_buffer *output = &source->sampler.output;
    const char *last = output->size > 0 ? memrchr(output->data, '\n', output->size) : NULL;
    struct wg_span line, newest = { 0 };

    if (!last)
        return NULL;

    size_t size = (size_t)(last + 1 - output->data);
    for (struct wg_span rest = { output->data, size }; wg_span_next_line(&rest, &line);) {
        if (line.size > 0 && line.data[0] == '{') {
            newest = line;
        } else if (wg_span_skip_past(&line, "error: ")) {
            wg_span_copy(line, source->sampler_error.text, sizeof(source->sampler_error.text));
            wg_text_clean_line(source->sampler_error.text);
        }
    }

    json_auto_t *document = wg_reply_parse(newest);
    output->size -= size;
    memmove(output->data, output->data + size, output->size);
    return is_snapshot(document) ? WG_STEAL(document) : NULL;
}

static int read_sampler(struct wg_top_source *source, json_t **ret, struct wg_problem *problem)
{
    wg_top_child_read(&source->sampler);

    json_t *snapshot = take_lines(source);
    if (snapshot) {
        source->due_ns = now_ns() + source->options.interval_ns + SAMPLER_PATIENCE_NS;
        source->sampler_error.text[0] = '\0'; /* It has survived that error. */
        *ret = snapshot;
        return 1;
    }
    if (source->sampler.pid > 0)
        return 0;
    return wg_problem_set(problem, "%s",
                          source->sampler_error.text[0] ? source->sampler_error.text
                                                        : "the sampler has ended");
}

int wg_top_source_open(struct wg_top_source *source, json_t **ret, struct wg_problem *ret_problem)
{
    const struct wg_client_options *daemon = source->options.daemon;
    int r;

    if (!source->options.root && !source->options.registers) {
        r = wg_client_new(daemon, &source->client, ret_problem);
        if (r == 0)
            r = ask_daemon(source, ret, ret_problem);

        /* Whoever gives credentials expects a daemon. */
        if (r != -ECONNREFUSED || daemon->config_file)
            return WG_MIN(r, 0);
        wg_client_freep(&source->client);
    }

    source->is_users_own = geteuid() != 0;
    r = start_sampler(source, ret_problem);
    while (r == 0)
        r = read_sampler(source, ret, ret_problem);
    return WG_MIN(r, 0);
}

void wg_top_source_close(struct wg_top_source *source)
{
    wg_client_freep(&source->client);
    wg_top_child_release(&source->sampler);
}

int wg_top_source_timeout_ms(const struct wg_top_source *source)
{
    uint64_t left_ns = source->due_ns - WG_MIN(now_ns(), source->due_ns);

    return (int)((left_ns + WG_MILLISECOND - 1) / WG_MILLISECOND);
}

int wg_top_source_next(struct wg_top_source *source, bool is_readable, json_t **ret,
                       struct wg_problem *ret_problem)
{
    if (is_readable)
        return read_sampler(source, ret, ret_problem);
    if (now_ns() < source->due_ns)
        return 0;
    if (source->client)
        return ask_daemon(source, ret, ret_problem);

    source->due_ns = now_ns() + SAMPLER_PATIENCE_NS;
    if (source->sampler.pid > 0)
        return wg_problem_set(ret_problem, "the sampler has stopped reporting");
    return start_sampler(source, ret_problem);
}

json_t *wg_top_source_history(struct wg_top_source *source, const char *gpu)
{
    struct wg_problem unused; /* The next snapshot will fail in the same way. */
    json_t *history = NULL;

    if (source->client)
        wg_client_get(source->client, "/api/v1/history", (const char *[]){ "gpu", gpu, NULL },
                      &history, &unused);
    return history;
}

bool wg_top_source_is_this_machine(const struct wg_top_source *source, const json_t *snapshot)
{
    const char *url = source->options.daemon->url;

    /* Even a port on loopback may be a tunnel to another node. */
    return !source->options.root && wg_json_is(snapshot, "backend", "live") &&
           (!url || wg_url_socket_path(url));
}
