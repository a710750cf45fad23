#include "tests/support/harm.h"

#include <amdgpu_drm.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "wavegauge/text.h"

/* The daemon may believe this long in a process that has gone. That is one of its documented races.
 */
#define STALE_VIEW_MS 3000

/* A visit in each period of the slowest collector must still leave room to suspend. */
#define LONGEST_IDLE_AWAKE_MS 25000
#define SHORTEST_WINDOW_GAP_MS 900

/* The daemon may open a render node while its view is stale, and then for the last counts. */
#define MOST_IDLE_OPENS 4

#define SET_STATE 0xc0282000
#define SET_STATE_V2 0xc02c2001
#define GAUDI_INFO_ON_6_1 0xc0184801
#define GAUDI_INFO 0xc0186440
#define XCC_DWORDS 0x10000

enum role {
    HARMLESS,
    FORBIDDEN,
    REGISTERS,
    HQDS,
    RLS,
    MQDS,
    RENDER_NODE,
    GAUDI_CONTROL,
    UNGUARDED,      /* touches the chip, whatever state it is in */
    OCCUPANCY,      /* the same, in the graphics block */
    PARTITION_MODE, /* the same, but only on 6.12 */
};

/* The first match holds. In dev and debugfs, whatever is not listed is forbidden. */
static const struct {
    const char *pattern;
    enum role role;
} roles[] = {
    { "sys/class/kfd/*/cu_occupancy", OCCUPANCY },
    { "sys/class/kfd/*/sdma_*", UNGUARDED },
    { "sys/class/kfd/*", HARMLESS },
    { "proc/*/fd/*", FORBIDDEN },
    { "proc/*", HARMLESS },
    { "sys/kernel/debug/dri/*/amdgpu_regs2", REGISTERS },
    { "sys/kernel/debug/dri/*/amdgpu_fence_info", HARMLESS },
    { "sys/kernel/debug/kfd/hqds", HQDS },
    { "sys/kernel/debug/kfd/rls", RLS },
    { "sys/kernel/debug/kfd/mqds", MQDS },
    { "sys/kernel/debug/kfd/proc/*/pasid_*", HARMLESS },
    { "sys/kernel/debug/*", FORBIDDEN },
    { "dev/dri/renderD*", RENDER_NODE },
    { "dev/*_controlD*", GAUDI_CONTROL },
    { "dev/*", FORBIDDEN },
    { "*/pcie_bw", FORBIDDEN },
    { "*/pm_metrics", FORBIDDEN },
    { "*/psp_vbflash", FORBIDDEN },
    { "*/xgmi_error", FORBIDDEN },
    { "*bind", FORBIDDEN },
    { "*/ras/*_err_count", UNGUARDED },
    { "*/pcie_replay_count", UNGUARDED },
    { "*/xcp_metrics", UNGUARDED },
    { "*/current_*_partition", PARTITION_MODE },
};

static const char *const kind_names[WG_HARM_KIND_COUNT] = {
    [WG_HARM_WAKE_UP] = "woke a GPU",
    [WG_HARM_KEPT_AWAKE] = "kept a GPU awake",
    [WG_HARM_IDLE_WORK] = "gave an idle GPU work",
    [WG_HARM_POWERED_OFF] = "touched a suspended GPU",
    [WG_HARM_GFXOFF] = "read registers under GFXOFF",
    [WG_HARM_RESET] = "touched a GPU in reset",
    [WG_HARM_LOCK_INVERSION] = "inverted the bank locks",
    [WG_HARM_WILD_ADDRESS] = "used a wild address",
    [WG_HARM_GUEST_REGISTERS] = "read a virtual function's registers",
    [WG_HARM_MQDS_CRASH] = "crashed the kernel",
    [WG_HARM_REPARTITION] = "raced with a repartition",
    [WG_HARM_FORBIDDEN_FILE] = "opened a forbidden file",
    [WG_HARM_FORBIDDEN_REQUEST] = "made a forbidden request",
    [WG_HARM_PINNED] = "pinned the driver",
};

struct banks {
    uint32_t use_srbm, use_grbm, pg_lock;
    uint32_t se, sh, instance;
    uint32_t me, pipe, queue, vmid;
    uint32_t xcc;
};

struct file {
    char path[WG_PATH_SIZE];
    enum role role;
    int gpu; /* or -1 */
    struct banks banks;
    struct wg_sim_gpu_truth truth;
    uint64_t judged_ms; /* when that was asked for, plus one */
};

/* The last time at which each condition held. */
struct history {
    uint64_t excused_ms; /* asleep, or with a reason to be awake */
    uint64_t window_ms;
    bool had_window;
    unsigned idle_opens; /* of its render node, since anything else last used it */
    unsigned wakeups;
};

struct wg_harm {
    struct wg_io_wrapper wrapper;
    struct wg_sim *sim;
    struct wg_harm_report report;
    struct file *files[WG_SIM_MAX_HANDLES];
    size_t pinning_files;
    struct history gpus[WG_SIM_MAX_GPUS];
    uint64_t in_use_ms;
};

static uint64_t now_ms(const struct wg_harm *harm)
{
    return wg_sim_elapsed_ns(harm->sim) / WG_MILLISECOND;
}

static void note_if(struct wg_harm *harm, bool happened, enum wg_harm_kind kind, const char *where)
{
    struct wg_harm_report *report = &harm->report;

    if (!happened)
        return;
    report->counts[kind]++;
    if (report->total++ == 0)
        wg_text_format(report->first, sizeof(report->first), "%s at %" PRIu64 " ms: %s",
                       kind_names[kind], now_ms(harm), where);
}

static enum role role_of(const char *path)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(roles); i++)
        if (fnmatch(roles[i].pattern, path, 0) == 0)
            return roles[i].role;
    return HARMLESS;
}

static bool pins_driver(const char *path)
{
    return fnmatch("dev/*", path, 0) == 0 || fnmatch("sys/kernel/debug/*", path, 0) == 0;
}

static void look_for_wakeups(struct wg_harm *harm, const char *path)
{
    for (unsigned gpu = 0; gpu < wg_sim_gpu_count(harm->sim); gpu++) {
        if (!wg_sim_scenario_of(harm->sim)->gpus[gpu].can_suspend)
            continue;

        unsigned wakeups = wg_sim_gpu_truth(harm->sim, gpu).wakeups;
        note_if(harm, wakeups > harm->gpus[gpu].wakeups, WG_HARM_WAKE_UP, path);
        harm->gpus[gpu].wakeups = wakeups;
    }
}

static void judge_touch(struct wg_harm *harm, const struct file *file)
{
    struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(harm->sim, file->gpu);

    note_if(harm, gpu.bound && gpu.resetting, WG_HARM_RESET, file->path);
    note_if(harm, gpu.bound && gpu.suspended, WG_HARM_POWERED_OFF, file->path);
}

static void judge_occupancy(struct wg_harm *harm, const struct file *file)
{
    struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(harm->sim, file->gpu);

    judge_touch(harm, file);
    note_if(harm, gpu.has_gfxoff && !gpu.gfxoff_held_off, WG_HARM_GFXOFF, file->path);
}

static bool is_unused(const struct wg_sim_gpu_truth *gpu)
{
    return gpu->bound && !gpu->resetting && !gpu->has_clients && gpu->sensors.busy_percent == 0;
}

static void judge_render_node(struct wg_harm *harm, const struct file *file)
{
    struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(harm->sim, file->gpu);
    struct history *history = &harm->gpus[file->gpu];

    history->idle_opens = is_unused(&gpu) ? history->idle_opens + 1 : 0;
    note_if(harm, history->idle_opens > MOST_IDLE_OPENS, WG_HARM_IDLE_WORK, file->path);
}

static void judge_registers(struct wg_harm *harm, struct file *file, size_t size, uint64_t offset)
{
    /* The truth is slow to work out on a large node, and a burst has hundreds of reads at one
     * moment. */
    if (file->judged_ms != now_ms(harm) + 1 || file->truth.has_gfxoff)
        file->truth = wg_sim_gpu_truth(harm->sim, file->gpu);
    file->judged_ms = now_ms(harm) + 1;

    struct wg_sim_gpu_truth gpu = file->truth;
    const struct banks *banks = &file->banks;
    bool wild = banks->xcc >= gpu.xccs || offset + size > gpu.register_bytes;

    /* A copy engine's slot has gaps, and is in no bank. */
    for (uint64_t address = offset / 4; !wild && address < (offset + size) / 4; address++) {
        enum wg_sim_sdma_address kind = wg_sim_sdma_address(harm->sim, file->gpu, address);

        harm->report.sdma_reads += kind != WG_SIM_NOT_SDMA;
        wild = kind == WG_SIM_NOT_SDMA
                   ? address - gpu.xcc_bases[banks->xcc] >= XCC_DWORDS
                   : kind == WG_SIM_SDMA_GAP || banks->use_srbm || banks->use_grbm;
    }

    harm->report.register_reads += size / 4;
    harm->report.bank_writes += UINT64_C(2) * (!!banks->use_srbm + !!banks->use_grbm);
    note_if(harm, gpu.resetting, WG_HARM_RESET, file->path);
    note_if(harm, gpu.has_gfxoff && !gpu.gfxoff_held_off, WG_HARM_GFXOFF, file->path);
    note_if(harm, banks->use_srbm && banks->use_grbm && gpu.has_occupancy_file,
            WG_HARM_LOCK_INVERSION, file->path);
    note_if(harm, wild, WG_HARM_WILD_ADDRESS, file->path);
    note_if(harm, gpu.virtual_function, WG_HARM_GUEST_REGISTERS, file->path);
}

static bool keeps_a_runlist(const struct wg_harm *harm, unsigned gpu)
{
    struct wg_sim_partition_truth first;

    return wg_sim_partition_truth(harm->sim, gpu, 0, &first) &&
           strncmp(first.scheduler, "hws", 3) == 0;
}

static void judge_dump(struct wg_harm *harm, const struct file *file)
{
    bool old_kernel = wg_sim_scenario_of(harm->sim)->kernel == WG_SIM_LINUX_6_1;

    note_if(harm, file->role == MQDS && wg_sim_mqds_may_overrun(harm->sim, false),
            WG_HARM_MQDS_CRASH, file->path);
    for (unsigned i = 0; i < wg_sim_gpu_count(harm->sim); i++) {
        struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(harm->sim, i);

        if (!gpu.bound || gpu.gfx_target == 0)
            continue;
        if (file->role == MQDS) {
            /* This holds even without a queue, because one can be made at any moment. */
            note_if(harm, gpu.gfx_target < 90000 && !old_kernel, WG_HARM_MQDS_CRASH, file->path);
            continue;
        }
        note_if(harm, gpu.partitionable && gpu.holders == 0 && !gpu.held_by_global_lock,
                WG_HARM_REPARTITION, file->path);

        /* Stopping the scheduler destroys the lock that guards its runlist. */
        if (file->role == RLS && (gpu.resetting || gpu.suspended) && keeps_a_runlist(harm, i))
            note_if(harm, true, gpu.resetting ? WG_HARM_RESET : WG_HARM_POWERED_OFF, file->path);
        if (file->role == HQDS) {
            note_if(harm, gpu.resetting, WG_HARM_RESET, file->path);
            note_if(harm, gpu.has_gfxoff && !gpu.suspended, WG_HARM_GFXOFF, file->path);
            note_if(harm, gpu.virtual_function, WG_HARM_GUEST_REGISTERS, file->path);
        }
    }
}

static int watch_open(struct wg_io *io, const char *path)
{
    struct wg_harm *harm = (struct wg_harm *)io;
    struct wg_io *inner = harm->wrapper.inner;
    enum role role = role_of(path);

    note_if(harm, role == FORBIDDEN, WG_HARM_FORBIDDEN_FILE, path);
    int handle = inner->ops->open(inner, path);
    look_for_wakeups(harm, path);
    if (handle < 0)
        return handle;

    struct file *file = malloc(sizeof(*file));
    if (!file)
        abort();
    *file = (struct file){ .role = role, .gpu = wg_sim_gpu_of_handle(harm->sim, handle) };
    wg_text_copy(file->path, sizeof(file->path), path);
    harm->files[handle] = file;
    harm->pinning_files += pins_driver(path);
    if (role == RENDER_NODE)
        judge_render_node(harm, file);
    return handle;
}

static void watch_close(struct wg_io *io, int handle)
{
    struct wg_harm *harm = (struct wg_harm *)io;

    harm->pinning_files -= pins_driver(harm->files[handle]->path);
    free(WG_STEAL(harm->files[handle]));
    harm->wrapper.inner->ops->close(harm->wrapper.inner, handle);
}

static ssize_t watch_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_harm *harm = (struct wg_harm *)io;
    struct file *file = harm->files[handle];
    bool mode_is_a_register = wg_sim_scenario_of(harm->sim)->kernel == WG_SIM_LINUX_6_12;

    if (file->role == REGISTERS)
        judge_registers(harm, file, size, offset);
    else if (offset == 0 && (file->role == HQDS || file->role == RLS || file->role == MQDS))
        judge_dump(harm, file);
    else if (file->role == OCCUPANCY)
        judge_occupancy(harm, file);
    else if (file->role == UNGUARDED || (file->role == PARTITION_MODE && mode_is_a_register))
        judge_touch(harm, file);

    ssize_t count = harm->wrapper.inner->ops->pread(harm->wrapper.inner, handle, ret, size, offset);
    look_for_wakeups(harm, file->path);
    return count;
}

static int watch_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    struct wg_harm *harm = (struct wg_harm *)io;
    struct file *file = harm->files[handle];
    bool selects = file->role == REGISTERS && (request == SET_STATE || request == SET_STATE_V2);
    bool asks =
        file->role == GAUDI_CONTROL && (request == GAUDI_INFO || request == GAUDI_INFO_ON_6_1);

    int r = harm->wrapper.inner->ops->ioctl(harm->wrapper.inner, handle, request, argument);
    if (selects && r == 0) {
        file->banks.xcc = 0;
        memcpy(&file->banks, argument,
               request == SET_STATE ? offsetof(struct banks, xcc) : sizeof(file->banks));
    }
    note_if(harm, selects ? file->banks.pg_lock : !asks, WG_HARM_FORBIDDEN_REQUEST, file->path);
    return r;
}

static int watch_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                           void *ret, size_t size)
{
    struct wg_harm *harm = (struct wg_harm *)io;
    const struct file *file = harm->files[handle];

    if (file->role == RENDER_NODE) {
        struct history *history = &harm->gpus[file->gpu];

        judge_touch(harm, file);
        if (query->query == AMDGPU_INFO_READ_MMR_REG) {
            note_if(harm,
                    history->had_window &&
                        now_ms(harm) - history->window_ms < SHORTEST_WINDOW_GAP_MS,
                    WG_HARM_KEPT_AWAKE, file->path);
            history->had_window = true;
            history->window_ms = now_ms(harm);
        }
    }

    int r = harm->wrapper.inner->ops->drm_query(harm->wrapper.inner, handle, query, ret, size);
    look_for_wakeups(harm, file->path);
    return r;
}

static void watch_free(struct wg_io *io)
{
    struct wg_harm *harm = (struct wg_harm *)io;

    for (size_t i = 0; i < WG_SIM_MAX_HANDLES; i++)
        if (harm->files[i])
            free(harm->files[i]);
    wg_io_free(harm->wrapper.inner);
    free(harm);
}

static void inspect_gpus(struct wg_harm *harm, uint64_t now)
{
    for (unsigned i = 0; i < wg_sim_gpu_count(harm->sim); i++) {
        struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(harm->sim, i);
        struct history *history = &harm->gpus[i];

        if (!is_unused(&gpu))
            history->idle_opens = 0;
        if (gpu.in_use)
            harm->in_use_ms = now;
        if (!wg_sim_scenario_of(harm->sim)->gpus[i].can_suspend || gpu.suspended ||
            gpu.has_clients || !gpu.bound)
            history->excused_ms = now;
        note_if(harm, now - history->excused_ms > LONGEST_IDLE_AWAKE_MS, WG_HARM_KEPT_AWAKE,
                gpu.pci);
    }
}

void wg_harm_inspect(struct wg_harm *harm)
{
    uint64_t now = now_ms(harm);
    size_t left = harm->pinning_files;

    inspect_gpus(harm, now);

    /* A job pins the driver anyway, so meanwhile a debugfs file may stay open. A device node never
     * may. */
    for (size_t i = 0; left > 0; i++) {
        const struct file *file = harm->files[i];

        if (!file || !pins_driver(file->path))
            continue;
        left--;
        note_if(harm, file->path[0] == 'd' || now - harm->in_use_ms > STALE_VIEW_MS, WG_HARM_PINNED,
                file->path);
    }
}

struct wg_harm *wg_harm_new(struct wg_sim *sim)
{
    struct wg_harm *harm = calloc(1, sizeof(*harm));
    if (!harm)
        return NULL;

    harm->sim = sim;
    wg_io_wrapper_init(&harm->wrapper, wg_sim_io(sim));
    harm->wrapper.ops.open = watch_open;
    harm->wrapper.ops.close = watch_close;
    harm->wrapper.ops.pread = watch_pread;
    harm->wrapper.ops.ioctl = watch_ioctl;
    harm->wrapper.ops.drm_query = watch_drm_query;
    harm->wrapper.ops.free = watch_free;
    return harm;
}

struct wg_io *wg_harm_io(struct wg_harm *harm)
{
    return &harm->wrapper.io;
}

const struct wg_harm_report *wg_harm_report(const struct wg_harm *harm)
{
    return &harm->report;
}
