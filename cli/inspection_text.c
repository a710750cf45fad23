/* An inspection's report for people to read. Its strings were cleaned when it was made. */
#include <string.h>

#include "cli/inspection.h"
#include "wavegauge/host_state.h"
#include "wavegauge/json_read.h"

#define MOST_KERNELS_SHOWN 20
#define MOST_THREAD_GROUPS_SHOWN 8

static const char *text_of(const json_t *object, const char *key)
{
    return wg_json_text(object, key, NULL);
}

static long long integer_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_count(struct wg_buffer *out, long long count, const char *noun)
{
    wg_buffer_printf(out, "%lld %s%s", count, noun, count == 1 ? "" : "s");
}

static void add_gpu(struct wg_buffer *out, const json_t *queue)
{
    wg_buffer_printf(out, "GPU %s", text_of(queue, "gpu"));
    if (integer_of(queue, "gpu_partition") > 0)
        wg_buffer_printf(out, " partition %lld", integer_of(queue, "gpu_partition"));
}

static bool have_same(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool are_on_one_gpu(const json_t *queues)
{
    const json_t *first = json_array_get(queues, 0);

    for (size_t i = 1; i < json_array_size(queues); i++) {
        if (!have_same(first, json_array_get(queues, i), "gpu") ||
            !have_same(first, json_array_get(queues, i), "gpu_partition"))
            return false;
    }
    return text_of(first, "gpu") != NULL;
}

static void add_heading(struct wg_buffer *out, const json_t *process)
{
    const json_t *queues = json_object_get(process, "queues");
    const json_t *packets = json_object_get(process, "backlog_packets");
    double unchanged = json_number_value(json_object_get(process, "unchanged_seconds"));

    if (text_of(process, "workload_id"))
        wg_buffer_printf(out, "%s %s, ", text_of(process, "workload_kind"),
                         text_of(process, "workload_id"));
    if (json_is_integer(json_object_get(process, "rank")))
        wg_buffer_printf(out, "rank %lld, ", integer_of(process, "rank"));
    else if (text_of(process, "task"))
        wg_buffer_printf(out, "task %s, ", text_of(process, "task"));
    wg_buffer_printf(out, "pid %lld", integer_of(process, "pid"));
    if (text_of(process, "comm"))
        wg_buffer_printf(out, " (%s)", text_of(process, "comm"));
    if (are_on_one_gpu(queues)) {
        wg_buffer_add_text(out, ", ");
        add_gpu(out, json_array_get(queues, 0));
    }

    wg_buffer_add_text(out, ": ");
    if (text_of(process, "problem")) {
        wg_buffer_add_text(out, text_of(process, "problem"));
    } else if (!json_is_integer(packets)) {
        wg_buffer_add_text(out, "its backlog is unknown");
    } else if (json_array_size(queues) == 0) {
        wg_buffer_add_text(out, "it has no compute queue");
    } else {
        add_count(out, json_integer_value(packets), "packet");
        wg_buffer_add_text(out, " in ");
        add_count(out, (long long)json_array_size(queues), "queue");
        if (unchanged >= 1)
            wg_buffer_printf(out, ", and no index has moved for %.0fs", unchanged);
    }
    wg_buffer_add_text(out, "\n");
}

static void add_position(struct wg_buffer *out, const json_t *queue)
{
    const json_t *waits_for = json_object_get(queue, "waits_for");
    const char *kernel = text_of(queue, "kernel");

    if (kernel)
        wg_buffer_printf(out, "%s %s%s", wg_json_is_true(queue, "near") ? "at or near" : "in",
                         wg_json_is_true(queue, "collective") ? "the collective " : "", kernel);
    else if (text_of(queue, "problem"))
        wg_buffer_printf(out, "no name: %s", text_of(queue, "problem"));
    else if (json_is_null(waits_for))
        wg_buffer_add_text(out, "at a packet that is no kernel");
    if (integer_of(queue, "workgroups") > 0) {
        wg_buffer_add_text(out, ", ");
        add_count(out, integer_of(queue, "workgroups"), "workgroup");
    }

    if (!json_is_null(waits_for) && (kernel || text_of(queue, "problem")))
        wg_buffer_add_text(out, "; then ");
    if (json_is_integer(waits_for))
        wg_buffer_printf(out, "waits for queue %lld", integer_of(queue, "waits_for"));
    else if (json_is_string(waits_for))
        wg_buffer_add_text(out, wg_json_is(queue, "waits_for", "host")
                                    ? "waits for the host, or for a copy"
                                    : "waits for a signal");
    if (text_of(queue, "next_kernel"))
        wg_buffer_printf(out, "; next is %s", text_of(queue, "next_kernel"));
}

static void add_queues(struct wg_buffer *out, const json_t *process)
{
    const json_t *queues = json_object_get(process, "queues");
    const json_t *missing = json_object_get(process, "missing_queues");
    bool one_gpu = are_on_one_gpu(queues);

    WG_EACH_JSON(queue, queues) {
        long long packets = integer_of(queue, "backlog_packets");

        if (packets == 0 && !text_of(queue, "problem"))
            continue;
        wg_buffer_printf(out, "  queue %-2lld ", integer_of(queue, "id"));
        if (!one_gpu && text_of(queue, "gpu"))
            add_gpu(out, queue);
        if (packets == 0) {
            wg_buffer_printf(out, " cannot be read: %s\n", text_of(queue, "problem"));
            continue;
        }
        wg_buffer_printf(out, "%4lld %-9s ", packets, packets == 1 ? "packet" : "packets");
        add_position(out, queue);
        wg_buffer_add_text(out, "\n");
    }

    if (json_integer_value(missing) > 0) {
        wg_buffer_add_text(out, "  The driver lists ");
        add_count(out, json_integer_value(missing), "queue");
        wg_buffer_add_text(out, " that could not be found: in VRAM, in a driver's buffer, or not "
                                "laid out as by AMD's runtime.\n");
    } else if (json_is_null(missing) && json_array_size(queues) == 0 &&
               !text_of(process, "problem")) {
        wg_buffer_add_text(out, "  No queue was found. Those of a Radeon cannot be read from "
                                "inside a container.\n");
    }
}

static bool are_in_same_state(const json_t *a, const json_t *b)
{
    return have_same(a, b, "state") && have_same(a, b, "wait_channel");
}

static void add_thread_state(struct wg_buffer *out, const json_t *thread)
{
    const char *state = text_of(thread, "state");

    wg_buffer_add_text(out,
                       strcmp(state, "uninterruptible") == 0 ? "in uninterruptible sleep" : state);
    if (text_of(thread, "wait_channel"))
        wg_buffer_printf(out, ", in %s", text_of(thread, "wait_channel"));
    wg_buffer_add_text(out, "\n");
}

/* Adds a line for each group of threads that sleep, or for each group of the others. */
static void add_thread_groups(struct wg_buffer *out, const json_t *threads, bool sleeping)
{
    const json_t *shown[MOST_THREAD_GROUPS_SHOWN];
    size_t count = 0;

    for (size_t i = 1; i < json_array_size(threads) && count < WG_ARRAY_LEN(shown); i++) {
        const json_t *thread = json_array_get(threads, i);
        bool wanted = wg_json_is(thread, "state", "sleeping") == sleeping;
        size_t alike = 0;

        for (size_t n = 0; n < count; n++)
            wanted &= !are_in_same_state(thread, shown[n]);
        if (!wanted)
            continue;

        shown[count++] = thread;
        for (size_t n = i; n < json_array_size(threads); n++)
            alike += are_in_same_state(thread, json_array_get(threads, n));
        wg_buffer_printf(out, "    thread %lld", integer_of(thread, "tid"));
        if (text_of(thread, "comm"))
            wg_buffer_printf(out, " (%s)", text_of(thread, "comm"));
        if (alike > 1)
            wg_buffer_printf(out, " and %zu more are ", alike - 1);
        else
            wg_buffer_add_text(out, " is ");
        add_thread_state(out, thread);
    }
}

/* The kernel lists the main thread first. */
static void add_host_side(struct wg_buffer *out, const json_t *process)
{
    const json_t *threads = json_object_get(process, "threads");
    const char *state = text_of(process, "host_state");

    if (json_array_size(threads) == 0)
        return;
    wg_buffer_add_text(out, "  On the host, ");
    if (state)
        wg_buffer_printf(out, "it is %s: ", wg_host_state_words(wg_host_state_named(state)));
    wg_buffer_add_text(out, "its main thread is ");
    add_thread_state(out, json_array_get(threads, 0));
    add_thread_groups(out, threads, false);
    add_thread_groups(out, threads, true);
}

void wg_inspection_write_kernels(const json_t *process, struct wg_buffer *out)
{
    const json_t *kernels = json_object_get(process, "kernels");
    double unnamed = json_number_value(json_object_get(process, "unnamed_ratio"));

    if (integer_of(process, "samples") == 0)
        return;
    wg_buffer_printf(out, "  %s, in ",
                     json_array_size(kernels) > 0 || unnamed > 0 ? "Kernels by share of the time"
                                                                 : "No kernel ran");
    add_count(out, integer_of(process, "samples"), "sample");
    wg_buffer_add_text(out, "\n");

    for (size_t i = 0; i < WG_MIN(json_array_size(kernels), MOST_KERNELS_SHOWN); i++) {
        const json_t *kernel = json_array_get(kernels, i);

        wg_buffer_printf(out, "  %6.1f%%  %s%s%s\n",
                         100 * json_number_value(json_object_get(kernel, "share_ratio")),
                         wg_json_is_true(kernel, "near") ? "at or near " : "",
                         wg_json_is_true(kernel, "collective") ? "the collective " : "",
                         text_of(kernel, "name"));
    }
    if (json_array_size(kernels) > MOST_KERNELS_SHOWN)
        wg_buffer_printf(out, "           and %zu more, which --format=json lists\n",
                         json_array_size(kernels) - MOST_KERNELS_SHOWN);
    if (unnamed > 0)
        wg_buffer_printf(out, "  %6.1f%%  (no name)\n", 100 * unnamed);
}

void wg_inspection_write_text(const json_t *report, struct wg_buffer *out)
{
    const char *last_remedy = "";

    WG_EACH_JSON(process, json_object_get(report, "processes")) {
        const char *remedy = text_of(process, "remedy");

        add_heading(out, process);
        if (remedy && strcmp(remedy, last_remedy) != 0)
            wg_buffer_printf(out, "  %s\n", last_remedy = remedy);
        add_queues(out, process);
        add_host_side(out, process);
        wg_inspection_write_kernels(process, out);
    }
}
