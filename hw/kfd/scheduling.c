/* No file states a node's scheduler or its VMIDs, so they follow from the chip and the driver's
 * parameters, by the driver's own rules. */
#include <errno.h>
#include <string.h>

#include "hw/gfx/gfxoff.h"
#include "hw/kfd/dumps.h"
#include "hw/kfd/topology.h"
#include "wavegauge/file.h"

#define UNREADABLE INT64_MIN
#define FIRST_MES_TARGET 110000

struct settings {
    struct wg_io *io;
    struct wg_failure *failure;
};

static int64_t parameter(const struct settings *settings, const char *name, int64_t if_missing)
{
    int64_t value;
    int r = wg_read_i64(settings->io, NULL, WG_AMDGPU_PARAMETERS, name, &value);

    if (r == -ENOENT)
        return if_missing;
    if (r < 0) {
        wg_failure_note(settings->failure, r, WG_AMDGPU_PARAMETERS, name);
        return UNREADABLE;
    }
    return value;
}

static bool uses_mes(const struct settings *settings, const struct wg_device *device)
{
    if (!device->generation)
        return device->gfx_target >= FIRST_MES_TARGET;

    /* The parameter had lost its effect by the time that the driver gained enforce_isolation. */
    return device->generation->mes ||
           (device->generation->mes_by_parameter && parameter(settings, "mes", 0) == 1 &&
            wg_exists(settings->io, WG_AMDGPU_PARAMETERS, "enforce_isolation") == -ENOENT);
}

static enum wg_scheduler find_scheduler(const struct settings *settings,
                                        const struct wg_device *device, const char *family)
{
    int64_t policy = parameter(settings, "sched_policy", UNREADABLE);

    if (policy == 2 || strcmp(family, "hawaii") == 0 || strcmp(family, "tonga") == 0)
        return WG_SCHEDULER_NO_HWS;
    if (uses_mes(settings, device))
        return WG_SCHEDULER_MES;
    if (policy == 1)
        return WG_SCHEDULER_HWS_NO_OVERSUBSCRIPTION;
    return policy == 0 ? WG_SCHEDULER_HWS : WG_SCHEDULER_UNKNOWN;
}

static uint32_t count_vmids(const struct settings *settings, const struct wg_device *device,
                            enum wg_scheduler scheduler)
{
    if (!device->generation)
        return 0;

    int64_t user_queue = parameter(settings, "user_queue", -1);
    bool has_runlist = scheduler != WG_SCHEDULER_NO_HWS && scheduler != WG_SCHEDULER_MES;
    int64_t most = has_runlist ? parameter(settings, "hws_max_conc_proc", -1) : -1;
    int64_t vmids = device->generation->vmids;

    if (user_queue == UNREADABLE || most == UNREADABLE)
        return 0;

    /* Without kernel queues KFD may get more, depending on video blocks that we cannot see. */
    if (user_queue == 2 && (device->generation->partitionable || scheduler == WG_SCHEDULER_MES))
        return 0;

    /* In CPX mode, two partitions share one set of VMIDs. */
    if (scheduler != WG_SCHEDULER_MES && device->generation->partitionable &&
        device->partitions[0].xccs == 1 &&
        device->partitions[device->partition_count - 1].partition > 0)
        vmids /= 2;
    return (uint32_t)(most < 0 ? vmids : WG_MAX(1, WG_MIN(most, vmids)));
}

static bool fills_slots_by_pipe(const struct settings *settings, const char *family)
{
    int64_t multipipe = parameter(settings, "compute_multipipe", -1);

    if (multipipe >= 0)
        return multipipe != 1;
    return strcmp(family, "polaris11") == 0 || strcmp(family, "hawaii") == 0;
}

/* The file has one number for each partition, of which only 1 changes the runlist. */
static void read_isolation(const struct settings *settings, struct wg_device *device)
{
    int8_t isolated[WG_MAX_PARTITIONS];
    char text[64] = "";
    int r = wg_read_text(settings->io, NULL, device->directory, "enforce_isolation", text,
                         sizeof(text));

    if (r < 0 && r != -ENOENT)
        wg_failure_note(settings->failure, r, device->directory, "enforce_isolation");
    memset(isolated, r == -ENOENT ? 0 : -1, sizeof(isolated));

    struct wg_span rest = wg_span_of(text), word;
    uint64_t value;
    for (size_t i = 0; i < WG_MAX_PARTITIONS && wg_span_next_word(&rest, &word); i++) {
        if (wg_parse_u64(word, &value) == 0)
            isolated[i] = (int8_t)(value == 1);
        else
            wg_failure_note(settings->failure, -EBADMSG, device->directory, "enforce_isolation");
    }

    for (size_t i = 0; i < device->partition_count; i++)
        device->partitions[i].isolated = isolated[device->partitions[i].partition];
}

/* The driver gained proc/ in debugfs some weeks before it gained a lock for each GPU. It makes that
 * directory before rls, and the second look at rls rules out an unload. */
static bool has_global_lock(struct wg_io *io)
{
    return wg_exists(io, WG_KFD_DEBUGFS, "rls") == 0 &&
           wg_exists(io, WG_KFD_DEBUGFS, "proc") == -ENOENT &&
           wg_exists(io, WG_KFD_DEBUGFS, "rls") == 0;
}

/* cu_occupancy began to count all XCCs in the release that brought enforce_isolation. A guest has
 * the parameter, but not the file. */
static bool counts_first_xcc_only(struct wg_io *io, const struct wg_device *device)
{
    return wg_exists(io, device->directory, "enforce_isolation") == -ENOENT &&
           wg_exists(io, WG_AMDGPU_PARAMETERS, "enforce_isolation") == -ENOENT;
}

void wg_kfd_read_scheduling(struct wg_io *io, struct wg_device *device, const char *family,
                            struct wg_failure *failure)
{
    const struct settings settings = { io, failure };
    enum wg_scheduler scheduler = find_scheduler(&settings, device, family);
    uint32_t vmids = count_vmids(&settings, device, scheduler);

    for (size_t i = 0; i < device->partition_count; i++) {
        device->partitions[i].scheduler = scheduler;
        device->partitions[i].vmid_slots = vmids;
    }
    device->slots_by_pipe = fills_slots_by_pipe(&settings, family);
    device->gfxoff_disabled = wg_gfxoff_is_disabled(io, device);
    read_isolation(&settings, device);
    if (device->generation && device->generation->partitionable) {
        device->global_lock = has_global_lock(io);
        device->partial_occupancy = counts_first_xcc_only(io, device);
    }
}
