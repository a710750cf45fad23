#include "cli/clients/top/rates.h"

#include <fcntl.h>
#include <unistd.h>

#include "wavegauge/json_build.h"
#include "wavegauge/text.h"

#define KEY_SIZE 96

/* Two estimates of the time of one read differ by less than this, and two reads by more. */
#define SAME_READ_SECONDS 0.2

/* A process's CPU time is read this often at most, and not at all on a node with more processes. */
#define HOST_PERIOD_SECONDS 1.9
#define MOST_HOST_READS 256

/* The fields of /proc/PID/stat, counted from 1 as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_RESIDENT_PAGES = 24,
};

enum key_kind {
    PROCESS,
    PARTITION,
    PROCESS_ON_PARTITION,
};

static const char *key_of(const json_t *process, enum key_kind kind, char ret[KEY_SIZE])
{
    bool with_pid = kind != PARTITION, with_place = kind != PROCESS;

    wg_text_format(ret, KEY_SIZE, "%lld/%lld/%s",
                   with_pid ? json_integer_value(json_object_get(process, "pid")) : 0,
                   with_place ? json_integer_value(json_object_get(process, "gpu_partition")) : 0,
                   with_place ? wg_json_text(process, "gpu", "") : "");
    return ret;
}

/* An engine that a process has never used is left out of its counters. */
static double engine_seconds(const json_t *process, const char *engine)
{
    return fmax(wg_json_inner_number(process, "engine_seconds_total", engine), 0);
}

static double video_seconds(const json_t *process)
{
    return engine_seconds(process, "decode") + engine_seconds(process, "encode");
}

/* GTT and engine time come from the same file. */
static bool was_fdinfo_read(const json_t *process)
{
    return !isnan(wg_json_number(process, "gtt_bytes"));
}

/* Returns NAN if there is no earlier value, or if the counter has started anew. */
static double rate_of(const json_t *earlier, const char *key, double value, double seconds)
{
    double growth = value - wg_json_number(earlier, key);

    return growth >= 0 && seconds > 0 ? growth / seconds : NAN;
}

/* Graphics and compute engines work side by side, so their sum can exceed the wall time. */
static json_t *measure_engines(const json_t *process, const json_t *earlier, double seconds)
{
    double gpu = engine_seconds(process, "gfx") + engine_seconds(process, "compute");
    double video = video_seconds(process);
    double gpu_ratio = rate_of(earlier, "gpu_seconds", gpu, seconds);
    double video_ratio = video == 0 ? NAN : rate_of(earlier, "video_seconds", video, seconds);
    const struct wg_json_member members[] = {
        { "gpu_seconds", wg_json_new_number(gpu) },
        { "video_seconds", wg_json_new_number(video) },
        { "gpu_ratio", wg_json_new_number(gpu_ratio > 1 ? 1 : gpu_ratio) },
        { "video_ratio", wg_json_new_number(video_ratio > 1 ? 1 : video_ratio) },
    };

    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

/* The sampler reads engine time less often than we get snapshots. A rate is therefore taken between
 * two of its reads, and stands until the next. */
static void update_engines(struct wg_top_rates *rates, const struct wg_top_snapshot *snapshot)
{
    const json_t *collector = wg_top_collector(snapshot, "fdinfo");
    double read_seconds = snapshot->seconds - wg_json_number(collector, "age_seconds");
    double seconds = read_seconds - rates->engines_read_seconds;
    char key[KEY_SIZE];

    rates->sees_all_clients = wg_json_is(collector, "status", "ok");
    if (fabs(seconds) < SAME_READ_SECONDS)
        return;

    json_t *engines = json_object();
    WG_EACH_JSON(process, snapshot->processes) {
        if (!json_is_object(json_object_get(process, "engine_seconds_total")))
            continue;
        key_of(process, PROCESS_ON_PARTITION, key);
        json_object_set_new_nocheck(
            engines, key, measure_engines(process, json_object_get(rates->engines, key), seconds));
    }
    json_decref(rates->engines);
    rates->engines = engines;
    rates->engines_read_seconds = read_seconds;
}

static bool has_compute_queues(const json_t *process)
{
    return wg_json_inner_number(process, "queues", "compute") > 0;
}

/* Returns 0 for a process that has never used an engine. */
static double engine_ratio(const struct wg_top_rates *rates, const json_t *process)
{
    char key[KEY_SIZE];

    if (!json_is_object(json_object_get(process, "engine_seconds_total")))
        return 0;
    return wg_json_inner_number(rates->engines, key_of(process, PROCESS_ON_PARTITION, key),
                                "gpu_ratio");
}

static void update_partitions(struct wg_top_rates *rates, const struct wg_top_snapshot *snapshot)
{
    char key[KEY_SIZE];

    json_decref(rates->partitions);
    rates->partitions = json_object();
    WG_EACH_JSON(process, snapshot->processes) {
        double ratio = engine_ratio(rates, process);

        if (ratio == 0)
            continue;

        const json_t *sum = json_object_get(rates->partitions, key_of(process, PARTITION, key));
        if (!json_is_null(sum))
            json_object_set_new_nocheck(rates->partitions, key,
                                        wg_json_new_number(json_number_value(sum) + ratio));
    }
}

/* Returns false unless the process exists here under the name that the snapshot gives it. */
static bool read_stat(const json_t *process, uint64_t ret[STAT_RESIDENT_PAGES + 1])
{
    char path[48], text[1024], name[64];

    wg_text_format(path, sizeof(path), "/proc/%lld/stat",
                   json_integer_value(json_object_get(process, "pid")));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof(text) - 1);
    close(fd);
    text[WG_MAX(size, 0)] = '\0';

    wg_text_format(name, sizeof(name), " (%s) ", wg_json_text(process, "comm", ""));
    struct wg_span rest = wg_span_of(text), word;
    if (!wg_span_skip_past(&rest, name) || memchr(rest.data, ')', rest.size))
        return false;

    for (size_t field = STAT_STATE; field <= STAT_RESIDENT_PAGES; field++) {
        if (!wg_span_next_word(&rest, &word))
            return false;
        if (wg_parse_u64(word, &ret[field]) < 0)
            ret[field] = 0;
    }
    return true;
}

/* Returns a new reference, or NULL. */
static json_t *measure_host(const json_t *process, json_t *earlier, double now_seconds)
{
    double seconds = now_seconds - wg_json_number(earlier, "read_seconds");
    uint64_t fields[STAT_RESIDENT_PAGES + 1];

    if (seconds >= 0 && seconds < HOST_PERIOD_SECONDS)
        return json_incref(earlier);
    if (!read_stat(process, fields))
        return NULL;

    double cpu_seconds = (double)(fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS]) /
                         (double)sysconf(_SC_CLK_TCK);
    const struct wg_json_member members[] = {
        { "read_seconds", wg_json_new_number(now_seconds) },
        { "cpu_seconds", wg_json_new_number(cpu_seconds) },
        { "cpu_ratio", wg_json_new_number(rate_of(earlier, "cpu_seconds", cpu_seconds, seconds)) },
        { "resident_bytes",
          wg_json_new_number((double)fields[STAT_RESIDENT_PAGES] * (double)sysconf(_SC_PAGESIZE)) },
    };
    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

static void update_hosts(struct wg_top_rates *rates, const struct wg_top_snapshot *snapshot)
{
    json_t *hosts = json_object();
    char key[KEY_SIZE];

    WG_EACH_JSON(process, snapshot->processes) {
        if (!json_object_get(hosts, key_of(process, PROCESS, key)))
            json_object_set_new_nocheck(
                hosts, key,
                measure_host(process, json_object_get(rates->hosts, key), snapshot->seconds));
    }
    json_decref(rates->hosts);
    rates->hosts = hosts;
}

void wg_top_rates_update(struct wg_top_rates *rates, const struct wg_top_snapshot *snapshot,
                         bool reads_host)
{
    update_engines(rates, snapshot);
    update_partitions(rates, snapshot);
    if (reads_host && json_array_size(snapshot->processes) <= MOST_HOST_READS)
        update_hosts(rates, snapshot);
    else
        json_decref(WG_STEAL(rates->hosts));
}

double wg_top_busy_ratio(const json_t *gpu, double partition)
{
    char index[24];

    if (isnan(partition))
        return wg_json_number(gpu, "busy_ratio");
    wg_text_format(index, sizeof(index), "%lld", llround(partition));
    return wg_json_inner_number(gpu, "partition_busy_ratio", index);
}

/* The driver keeps no time for ROCm's queues. Their share of the load is taken from the waves. With
 * no waves to go by, it is known only for a process that has all of the queues. */
static double share_of_queues(const struct wg_top_rates *rates, const json_t *process,
                              const struct wg_row *row)
{
    double waves = wg_json_number(process, "waves_in_flight");

    if (waves == 0)
        return 0;
    if (waves > 0)
        return waves / fmax(wg_top_sum(row->subject, row->part, "waves_in_flight", NULL), waves);

    double queues = wg_json_inner_number(process, "queues", "compute");
    bool is_alone = queues == wg_top_sum(row->subject, row->part, "queues", "compute");
    return is_alone && rates->sees_all_clients ? 1 : NAN;
}

struct wg_top_load wg_top_load_of(const struct wg_top_rates *rates, const json_t *process,
                                  const struct wg_row *row)
{
    struct wg_top_load load = {
        .gpu_ratio = engine_ratio(rates, process),
        .video_ratio = NAN,
        .uses_no_video = was_fdinfo_read(process) && video_seconds(process) == 0,
        .cpu_ratio = NAN,
        .resident_bytes = NAN,
    };
    char key[KEY_SIZE];

    if (json_object_size(rates->engines) > 0)
        load.video_ratio = wg_json_inner_number(
            rates->engines, key_of(process, PROCESS_ON_PARTITION, key), "video_ratio");
    if (rates->hosts) {
        const json_t *host = json_object_get(rates->hosts, key_of(process, PROCESS, key));

        load.cpu_ratio = wg_json_number(host, "cpu_ratio");
        load.resident_bytes = wg_json_number(host, "resident_bytes");
    }

    if (has_compute_queues(process)) {
        const json_t *engines = json_object_get(rates->partitions, key_of(process, PARTITION, key));
        double rest = wg_top_busy_ratio(row->subject, row->part) -
                      (json_is_null(engines) ? NAN : json_number_value(engines));
        double share = share_of_queues(rates, process, row);

        load.gpu_ratio += share == 0 ? 0 : share * (rest < 0 ? 0 : rest);
        load.is_estimate = share != 0;
    } else if (load.gpu_ratio == 0 && !was_fdinfo_read(process)) {
        load.gpu_ratio = NAN;
    }
    return load;
}
