/* Holds a scenario laid out for quick answers, and gives the state at a given time. The simulator
 * owns all of it. Only sim/ uses it. */
#pragma once

#include "sim/chips.h"
#include "sim/simulator.h"
#include "sim/timeline.h"

#define WG_SIM_CPU_NODES 2
#define WG_SIM_AUTOSUSPEND_MS 5000
#define WG_SIM_BOOT_MS 1000000 /* how long the host had been up at the start */
#define WG_SIM_CGROUP_SIZE 1024

struct wg_sim_handle;

/* One process. Each copy of a scenario's process is a task of its own. */
struct wg_sim_task {
    struct wg_sim_process plan;
    unsigned index;
    unsigned work_count;
    unsigned contexts; /* 0 if it has not opened KFD */
    uint32_t gpu_mask; /* where it has work */
    uint16_t doorbell_page[WG_SIM_MAX_GPUS];
    struct wg_sim_queue *queues; /* by context */
    size_t queue_count;
    char cgroup_levels[WG_PATH_SIZE]; /* each terminated; none unless its cgroup has files */
};

struct wg_sim_queue {
    const struct wg_sim_task *task;
    const struct wg_sim_work *work;
    unsigned id;
    unsigned serial; /* among all queues of the scenario */
};

struct wg_sim_queue_list {
    const struct wg_sim_queue **queues; /* by task, then context */
    size_t count;
    size_t capacity;
};

struct wg_sim_device {
    struct wg_sim_gpu plan;
    const struct wg_sim_chip_facts *chip;
    unsigned index;
    unsigned card; /* or N of accelN */
    unsigned xccs;
    const struct wg_sim_device *second_die; /* whose power this one reports too, or NULL */
    bool is_second_die;
    char pci[WG_PCI_SIZE];
    struct wg_sim_queue_list partitions[WG_MAX_PARTITIONS];

    /* These record what readers have done to the GPU. None of them publishes other data. */
    _Atomic uint64_t touched_ms;
    _Atomic uint64_t gfxoff_returns_ms;
    atomic_uint wakeups;
};

/* The last line of the kernel log that was handed out. */
struct wg_sim_log_cursor {
    bool started;
    uint64_t opened_ms; /* the lines before this time are old */
    uint64_t at_ms;
    size_t next_source; /* 1 more than that of the line, or 0 before the first */
    unsigned line;
};

struct wg_sim {
    struct wg_io io;
    struct wg_io *machine; /* serves absolute paths; may be NULL */
    struct wg_sim_scenario plan;
    struct wg_sim_device devices[WG_SIM_MAX_GPUS];
    size_t device_count;
    struct wg_sim_task *tasks;
    size_t task_count;
    const struct wg_sim_task *oom_victims[WG_SIM_MAX_EVENTS];
    size_t oom_victim_count;

    enum wg_sim_clock clock;
    uint64_t start_ns;
    uint64_t start_wall_ns;
    _Atomic uint64_t virtual_ns;
    _Atomic uint64_t virtual_cpu_ns;

    struct wg_sim_log_cursor log;
    atomic_uint vram_reads;
    atomic_uint next_handle;
    struct wg_sim_handle *_Atomic handles[WG_SIM_MAX_HANDLES];
};

/* world.c. The caller releases the world even after a failure. */
int wg_sim_world_build(struct wg_sim *sim, const struct wg_sim_scenario *scenario);
void wg_sim_world_release(struct wg_sim *sim);

static inline uint64_t wg_sim_now(const struct wg_sim *sim)
{
    return wg_sim_elapsed_ns(sim) / WG_MILLISECOND;
}

static inline bool wg_sim_is_amd(const struct wg_sim_device *device)
{
    return device->chip->layout != NULL;
}

static inline bool wg_sim_has_pasid_per_gpu(const struct wg_sim *sim)
{
    return sim->plan.kernel == WG_SIM_LINUX_7_3 || sim->plan.dkms == WG_SIM_DKMS_6_12_12;
}

static inline bool wg_sim_is_queue(enum wg_sim_kind kind)
{
    return kind >= WG_SIM_COMPUTE && kind <= WG_SIM_SDMA_XGMI;
}

static inline bool wg_sim_is_drm_client(enum wg_sim_kind kind)
{
    return kind == WG_SIM_GRAPHICS || kind == WG_SIM_VIDEO;
}

/* device.c */
bool wg_sim_device_bound(const struct wg_sim_device *device, uint64_t now);
bool wg_sim_device_resetting(const struct wg_sim_device *device, uint64_t now);
bool wg_sim_device_ails(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                        uint64_t now);
uint64_t wg_sim_device_ailed_ms(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                                uint64_t now);
bool wg_sim_device_has_ailed(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                             uint64_t now);
uint64_t wg_sim_device_replays(const struct wg_sim_device *device, uint64_t now);
bool wg_sim_device_suspended(const struct wg_sim *sim, const struct wg_sim_device *device,
                             uint64_t now);
void wg_sim_device_wake(const struct wg_sim *sim, struct wg_sim_device *device, uint64_t now);
unsigned wg_sim_device_mode(const struct wg_sim_device *device, uint64_t now);
unsigned wg_sim_device_nodes(const struct wg_sim_device *device, uint64_t now);
uint32_t wg_sim_device_gpu_id(const struct wg_sim_device *device, unsigned partition, uint64_t now);
unsigned wg_sim_device_board(const struct wg_sim_device *device); /* its serial number */
uint64_t wg_sim_device_unique_id(const struct wg_sim_device *device);
uint32_t wg_sim_device_xcc_base(const struct wg_sim_device *device, unsigned xcc);
uint64_t wg_sim_device_register_bytes(const struct wg_sim_device *device);
bool wg_sim_device_has_occupancy(const struct wg_sim *sim, const struct wg_sim_device *device);
enum wg_sim_ptl wg_sim_device_ptl(const struct wg_sim *sim, const struct wg_sim_device *device,
                                  uint64_t now);
uint32_t wg_sim_device_iq_wait(const struct wg_sim *sim, const struct wg_sim_device *device,
                               unsigned which);
uint64_t wg_sim_device_vram_used(const struct wg_sim *sim, const struct wg_sim_device *device,
                                 uint64_t now);
struct wg_sim_gpu_phase wg_sim_device_phase(const struct wg_sim_device *device, uint64_t now);
struct wg_sim_sensors wg_sim_device_sensors(const struct wg_sim_device *device, uint64_t now);
struct wg_sim_totals wg_sim_device_totals(const struct wg_sim_device *device, uint64_t now);

/* Returns the totals as the firmware counts them, from the last reset. */
struct wg_sim_totals wg_sim_device_counters(const struct wg_sim_device *device, uint64_t now);

/* task.c */
struct wg_sim_holding {
    const struct wg_sim_work *first; /* NULL if it never works there */
    uint32_t pasid;
    uint64_t vram_bytes;
    uint64_t sdma_us;
    uint64_t evicted_ms;
    uint64_t page_faults;
};

bool wg_sim_task_alive(const struct wg_sim_task *task, uint64_t now);
uint64_t wg_sim_task_age(const struct wg_sim_task *task, uint64_t now);
bool wg_sim_task_evicted(const struct wg_sim_task *task, uint64_t now);
bool wg_sim_task_sees(const struct wg_sim_task *task, const struct wg_sim_device *device);
uint32_t wg_sim_task_pasid(const struct wg_sim *sim, const struct wg_sim_task *task,
                           const struct wg_sim_work *work, uint64_t now);
struct wg_sim_holding wg_sim_task_holding(const struct wg_sim *sim, const struct wg_sim_task *task,
                                          unsigned context, unsigned gpu, unsigned partition,
                                          uint64_t now);
bool wg_sim_work_alive(const struct wg_sim *sim, const struct wg_sim_task *task,
                       const struct wg_sim_work *work, uint64_t now);

/* Returns the phase that the work is in, or else its usual pace. */
struct wg_sim_work_phase wg_sim_work_phase(const struct wg_sim_task *task,
                                           const struct wg_sim_work *work, uint64_t now);
uint32_t wg_sim_queue_doorbell(const struct wg_sim *sim, const struct wg_sim_queue *queue);
uint32_t wg_sim_queue_mapped_bytes(const struct wg_sim *sim, const struct wg_sim_queue *queue);
uint64_t wg_sim_queue_consumed(const struct wg_sim_queue *queue, uint64_t now);
unsigned wg_sim_queue_backlog(const struct wg_sim_queue *queue, uint64_t now);

/* schedule.c */
enum wg_sim_policy {
    WG_SIM_HWS,
    WG_SIM_HWS_NO_OVERSUBSCRIPTION,
    WG_SIM_NO_HWS,
    WG_SIM_MES,
};

struct wg_sim_slot {
    const struct wg_sim_queue *queue; /* NULL if free */
    unsigned vmid;
    unsigned waves; /* on one XCC */
};

struct wg_sim_schedule {
    unsigned xccs;
    unsigned queues[WG_SIM_QUEUE_KINDS];
    unsigned processes;
    unsigned process_limit;
    bool has_runlist;
    struct wg_sim_oversubscription oversubscribed;
    struct wg_sim_slot slots[WG_SIM_MAX_SLOTS]; /* at pipe * queues_per_pipe + queue */
};

enum wg_sim_policy wg_sim_policy(const struct wg_sim *sim, const struct wg_sim_device *device);
bool wg_sim_slot_is_kernels(const struct wg_sim_chip_facts *chip, unsigned pipe, unsigned queue);
unsigned wg_sim_queue_slots(const struct wg_sim_device *device, enum wg_sim_kind kind,
                            uint64_t now);
void wg_sim_schedule(const struct wg_sim *sim, const struct wg_sim_device *device,
                     unsigned partition, uint64_t now, struct wg_sim_schedule *ret);

/* Over all XCCs of the partition. */
unsigned wg_sim_slot_waves(const struct wg_sim_schedule *schedule, const struct wg_sim_slot *slot);

/* Whether the scheduler takes the two for one process. */
static inline bool wg_sim_same_context(const struct wg_sim_queue *a, const struct wg_sim_queue *b)
{
    return a && b && a->task == b->task && a->work->context == b->work->context;
}

/* files_host.c */
void wg_sim_name_cgroup(const struct wg_sim_task *task, char ret[WG_SIM_CGROUP_SIZE]);
void wg_sim_lay_out_cgroup(struct wg_sim_task *task);

/* journal.c */
int wg_sim_next_log_line(struct wg_sim *sim, struct wg_io_log_line *ret);
