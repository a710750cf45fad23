#include "cli/clients/kubelet/bridge.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "cli/clients/kubelet/device_ids.h"
#include "cli/clients/kubelet/grpc/grpc.h"
#include "cli/clients/verdict.h"
#include "device_health.pb-c.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

struct health {
    const struct wg_bridge *options;
    struct wg_complaints complaints;
    json_t *devices; /* maps the plugin's id of each device in the last answer to its GPU */
    json_t *sick;    /* has a key for each GPU that was found sick, and not well since */
    json_t *saved;   /* the part of `devices` that is in the file */
    char file[PATH_MAX];
};

struct entry {
    Wg__DeviceHealth message;
    char number[24];
};

static json_t *sick_gpus(const json_t *findings)
{
    json_t *sick = json_object();

    WG_EACH_JSON(finding, findings) {
        const char *gpu = wg_json_text(finding, "gpu", NULL);

        if (gpu && wg_node_verdict_of_finding(finding) == WG_NODE_CRITICAL &&
            !json_object_get(sick, gpu))
            json_object_set_new(sick, gpu, json_string(wg_json_text(finding, "summary", "")));
    }
    return sick;
}

/* A finding can also end because the daemon has restarted, or can no longer see the GPU. */
static void keep_sick_until_well(json_t *sick, json_t *before, const json_t *gpus)
{
    json_auto_t *doubtful = json_copy(before);

    WG_EACH_JSON(gpu, gpus)
        if (wg_json_number(gpu, "healthy") == 1)
            json_object_del(doubtful, wg_json_text(gpu, "gpu", ""));
    json_object_update_missing(sick, doubtful);
}

static void add_gpu(json_t *devices, const json_t *gpu, const json_t *partition_ids)
{
    json_t *address = json_object_get(gpu, "gpu");

    json_object_set(devices, json_string_value(address), address);
    WG_EACH_JSON(partition, json_object_get(gpu, "partitions")) {
        const char *node = wg_json_text(partition, "render_node", "");
        const char *id = wg_json_text(partition_ids, node, NULL);

        if (id)
            json_object_set(devices, id, address);
    }
}

/* A GPU that is neither sick nor known to be well is left out, and the plugin then goes by its own
 * check. */
static json_t *judged_devices(const struct health *health, const json_t *gpus, json_t *sick)
{
    json_auto_t *partition_ids = wg_partition_ids_by_render_node(health->options->root);
    json_t *devices = json_object();
    const char *id;
    json_t *value;

    /* The plugin goes on offering a GPU that has vanished, and the partitions that it had. */
    json_object_foreach(sick, id, value)
        json_object_set_new(devices, id, json_string(id));
    json_object_foreach(health->devices, id, value) {
        if (json_object_get(sick, json_string_value(value)))
            json_object_set(devices, id, value);
    }

    WG_EACH_JSON(gpu, gpus) {
        const char *address = wg_json_text(gpu, "gpu", NULL);

        if (address && (json_object_get(sick, address) || wg_json_number(gpu, "healthy") == 1))
            add_gpu(devices, gpu, partition_ids);
    }
    return devices;
}

static void log_changes(json_t *before, json_t *now)
{
    const char *gpu;
    json_t *summary;

    json_object_foreach(now, gpu, summary) {
        if (!json_object_get(before, gpu))
            wg_log(WG_LOG_WARN, "reporting %s as unhealthy: %s", gpu, json_string_value(summary));
    }
    json_object_foreach(before, gpu, summary) {
        if (!json_object_get(now, gpu))
            wg_log(WG_LOG_INFO, "no longer reporting %s as unhealthy", gpu);
    }
}

/* The file lets a new pod, or one after a reboot, go on from the last answer. */
static void save_sick_devices(struct health *health)
{
    json_auto_t *devices = judged_devices(health, NULL, health->sick);
    char draft[PATH_MAX];

    if (json_equal(devices, health->saved))
        return;

    wg_text_format(draft, sizeof(draft), "%s.new", health->file);
    if (json_object_size(devices) == 0
            ? unlink(health->file) < 0 && errno != ENOENT
            : json_dump_file(devices, draft, 0) < 0 || rename(draft, health->file) < 0) {
        wg_complain(&health->complaints, "cannot write %s: %s", health->file,
                    wg_error_text(-errno));
        return;
    }
    json_decref(health->saved);
    health->saved = WG_STEAL(devices);
}

static void load_sick_devices(struct health *health)
{
    json_error_t error;
    const char *id;
    json_t *address;

    wg_text_format(health->file, sizeof(health->file), "%s.unhealthy",
                   health->options->health_socket);
    health->devices = json_object();
    health->sick = json_object();
    if (access(health->file, F_OK) < 0) {
        health->saved = json_object();
        return;
    }

    health->saved = json_load_file(health->file, 0, &error);
    if (!health->saved)
        wg_log(WG_LOG_WARN, "cannot read %s: %s", health->file, error.text);
    json_object_foreach(health->saved, id, address) {
        if (json_is_string(address)) {
            json_object_set(health->devices, id, address);
            json_object_set(health->sick, json_string_value(address), address);
        }
    }
}

/* Both lists are NULL while the daemon does not answer. */
static void update(struct health *health, const json_t *findings, const json_t *gpus)
{
    json_t *sick = sick_gpus(findings);

    keep_sick_until_well(sick, health->sick, gpus);
    log_changes(health->sick, sick);

    json_t *devices = judged_devices(health, gpus, sick);
    json_decref(health->sick);
    json_decref(health->devices);
    health->sick = sick;
    health->devices = devices;
    save_sick_devices(health);
}

static int ask_daemon(struct health *health, struct wg_problem *problem)
{
    struct wg_client *daemon = health->options->daemon;
    json_auto_t *of_findings = NULL;
    json_auto_t *of_gpus = NULL;

    if (wg_client_get(daemon, "/api/v1/findings", NULL, &of_findings, problem) < 0 ||
        wg_client_get(daemon, "/api/v1/gpus", NULL, &of_gpus, problem) < 0)
        return -EINVAL;

    const json_t *findings = json_object_get(of_findings, "findings");
    const json_t *gpus = json_object_get(of_gpus, "gpus");
    if (!json_is_array(findings) || !json_is_array(gpus))
        return wg_client_refuse_reply(daemon, problem);

    update(health, findings, gpus);
    return 0;
}

static bool pack_devices(const struct health *health, struct wg_buffer *reply)
{
    size_t room = json_object_size(health->devices) + 1;
    WG_CLEANUP(wg_freep) struct entry *entries = calloc(room, sizeof(*entries));
    WG_CLEANUP(wg_freep) Wg__DeviceHealth **messages = calloc(room, sizeof(Wg__DeviceHealth *));
    Wg__HealthList list = WG__HEALTH_LIST__INIT;
    const char *id;
    json_t *address;

    if (!entries || !messages)
        return false;

    list.devices = messages;
    json_object_foreach(health->devices, id, address) {
        struct entry *entry = &entries[list.n_devices];
        bool is_sick = json_object_get(health->sick, json_string_value(address));

        wg_text_format(entry->number, sizeof(entry->number), "%zu", list.n_devices);
        wg__device_health__init(&entry->message);
        entry->message.number = entry->number;
        entry->message.health = is_sick ? "unhealthy" : "healthy";
        entry->message.id = (char *)id;
        messages[list.n_devices++] = &entry->message;
    }
    wg_grpc_pack(&list.base, reply);
    return true;
}

static bool answer(void *context, struct wg_buffer *reply)
{
    struct health *health = context;
    struct wg_problem problem;

    if (ask_daemon(health, &problem) == 0)
        return pack_devices(health, reply);
    wg_complain(&health->complaints, "cannot tell the GPUs' health: %s", problem.text);

    /* After a refusal the plugin would offer the sick GPUs again. */
    update(health, NULL, NULL);
    return json_object_size(health->devices) > 0 && pack_devices(health, reply);
}

void wg_health_serve(const struct wg_bridge *options)
{
    /* AMD has renamed the package. */
    static const char *const paths[] = {
        "/metricssvc.MetricsService/List",
        "/gpumetricssvc.MetricsService/List",
        NULL,
    };
    struct health health = { .options = options };
    const struct wg_grpc_service service = { paths, answer, &health, &health.complaints };

    load_sick_devices(&health);
    wg_grpc_serve(options->health_socket, &service, options->stop_fd);
    json_decref(health.devices);
    json_decref(health.sick);
    json_decref(health.saved);
}
