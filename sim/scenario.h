/* A scenario: plain data that says what a simulated node has and what happens on it. Zero is the
 * ordinary choice everywhere. Times are milliseconds from the scenario's start. */
#pragma once

#include "wavegauge/base.h"

#define WG_SIM_MAX_GPUS 16
#define WG_SIM_MAX_WORK 8
#define WG_SIM_MAX_EVENTS 32
#define WG_SIM_MAX_HOST_PHASES 3
#define WG_SIM_MAX_RDMA_PORTS 16
#define WG_SIM_MAX_PHASES 6

#define WG_SIM_MIB (UINT64_C(1) << 20)
#define WG_SIM_GIB (UINT64_C(1) << 30)

/* A stretch of time that may repeat. With no length, a `life` lasts for ever and anything else
 * never happens. */
struct wg_sim_span {
    uint64_t from_ms;
    uint64_t for_ms;
    uint64_t every_ms;
};

enum wg_sim_kernel {
    WG_SIM_LINUX_7_3,
    WG_SIM_LINUX_6_12,
    WG_SIM_LINUX_6_1,
    WG_SIM_KERNEL_COUNT,
};

/* AMD's own driver, which is simulated as Linux 6.12 but for where it is known to differ. Its host
 * kernel is older than 6.5. */
enum wg_sim_dkms {
    WG_SIM_IN_TREE,
    WG_SIM_DKMS_6_12_12, /* ROCm 6.4 */
    WG_SIM_DKMS_6_3_6,   /* ROCm 6.0 */
};

enum wg_sim_chip {
    WG_SIM_NO_CHIP,
    WG_SIM_KAVERI,     /* gfx7 */
    WG_SIM_HAWAII,     /* gfx7, never HWS */
    WG_SIM_TONGA,      /* gfx8, never HWS */
    WG_SIM_POLARIS10,  /* gfx8 */
    WG_SIM_POLARIS11,  /* gfx8; the kernel keeps all of pipe 0 */
    WG_SIM_VEGA10,     /* 9.0.1 */
    WG_SIM_MI50,       /* 9.4.0 */
    WG_SIM_MI100,      /* 9.4.1 */
    WG_SIM_MI210,      /* 9.4.2 */
    WG_SIM_MI250X,     /* 9.4.2; two in a row are the dies of one package */
    WG_SIM_MI300X,     /* 9.4.3, eight XCCs */
    WG_SIM_MI300A,     /* 9.4.3, six XCCs */
    WG_SIM_MI308X,     /* 9.4.3, four XCCs left of eight */
    WG_SIM_GC_9_4_4,   /* the one with PTL */
    WG_SIM_MI355X,     /* 9.5.0 */
    WG_SIM_NAVI10,     /* 10.1.10 */
    WG_SIM_NAVI21,     /* 10.3.0 */
    WG_SIM_NAVI31,     /* 11.0.0 */
    WG_SIM_STRIX_HALO, /* 11.5.1 */
    WG_SIM_NAVI48,     /* 12.0.1 */
    WG_SIM_GC_12_1,
    WG_SIM_GAUDI,
    WG_SIM_GAUDI2,
    WG_SIM_CHIP_COUNT,
};

enum wg_sim_ptl {
    WG_SIM_PTL_ABSENT,
    WG_SIM_PTL_ENABLED,
    WG_SIM_PTL_DISABLED,
    WG_SIM_PTL_PERMANENTLY_DISABLED,
};

/* What can be wrong with an AMD GPU. These change its files; log lines are a scenario's events. */
enum wg_sim_ailment {
    WG_SIM_WELL,
    WG_SIM_DEAD, /* whatever comes from its firmware reads empty */
    WG_SIM_WAKE_FAILED,
    WG_SIM_FATAL_ERROR,
    WG_SIM_UNCORRECTABLE_ERRORS, /* five */
    WG_SIM_DEFERRED_ERRORS,      /* two */
    WG_SIM_ERROR_STORM,          /* 12,000 correctable ones a minute */
    WG_SIM_FAILED_PAGE,
    WG_SIM_PENDING_PAGE,
    WG_SIM_OVERHEATED,
    WG_SIM_HEAT_THROTTLED,
    WG_SIM_XGMI_LINK_DOWN, /* link 3 */
    WG_SIM_SLOW_PCIE,      /* 2.5 GT/s */
    WG_SIM_NARROW_PCIE,    /* 8 lanes */
    WG_SIM_REPLAY_STORM,   /* 600 a minute */
    WG_SIM_LOW_POWER_CAP,  /* 60% */
    WG_SIM_LEAKED_VRAM,    /* a sixth of it is in use, by no process */
};

/* A time in which a GPU's sensors differ from the usual. One GPU's phases must not overlap. */
struct wg_sim_gpu_phase {
    struct wg_sim_span span;
    double busy;
    bool spinning;
};

/* GPUs are probed, and so numbered by KFD, in the order in which the scenario lists them. */
struct wg_sim_gpu {
    enum wg_sim_chip chip;
    uint8_t bus; /* of its PCI address; by default they rise */

    struct wg_sim_span life; /* while the driver is bound */
    bool hot_plugged;        /* outside its life the PCI device is gone too */
    bool passed_through;     /* outside its life vfio-pci has it */
    unsigned board;          /* each number is another board in the same slot */
    bool no_kfd_node;
    struct wg_sim_span reset;

    unsigned partitions;
    unsigned other_partitions;      /* each repartition switches between the two counts */
    struct wg_sim_span repartition; /* its KFD nodes are missing meanwhile */

    bool virtual_function; /* it shares its GPU, and so has no sensors ... */
    bool whole_gpu;        /* ... unless it is the only one, as in a cloud */
    bool can_suspend;
    bool isolated;
    bool no_register_file;  /* as under lockdown */
    bool last_node_missing; /* DRM has run out of minors before its last partition */
    bool old_firmware;      /* on an MI300 or MI350, too old to count SDMA time */

    enum wg_sim_ptl ptl;
    struct wg_sim_span ptl_paused; /* a profiler has switched it off */

    unsigned metrics_revision; /* N of gpu_metrics 1.N, from 3 to 9; by default the kernel's */
    uint64_t uptime_ms;        /* how long its firmware had run at the start: brings on a wrap */
    double busy;               /* mean, from 0 to 1 */
    double busy_swing;         /* ignored if it has phases */
    bool spinning;             /* busy with a loop that touches no memory and draws little power */
    struct wg_sim_gpu_phase phases[WG_SIM_MAX_PHASES];
    struct wg_sim_span throttled; /* by power */
    uint64_t error_every_ms;      /* one correctable memory error and one PCIe replay */

    enum wg_sim_ailment ailment;
    struct wg_sim_span ailing;
};

enum wg_sim_kind {
    WG_SIM_NO_WORK,
    WG_SIM_COMPUTE,
    WG_SIM_SDMA,
    WG_SIM_SDMA_XGMI,
    WG_SIM_MEMORY,   /* through KFD, without a queue; on a Gaudi, ownership of the device */
    WG_SIM_GRAPHICS, /* a DRM client, which KFD does not see */
    WG_SIM_VIDEO,
};

/* A time in which compute queues go at another pace, stand still or are empty. The phases of one
 * piece of work must overlap neither each other, nor its stall, nor an eviction. */
struct wg_sim_work_phase {
    struct wg_sim_span span;
    double load;
    unsigned backlog_packets;
    unsigned packets_per_second;
};

/* What a process does on one partition. Its times count from the process's start. */
struct wg_sim_work {
    enum wg_sim_kind kind;
    unsigned gpu;
    unsigned partition;
    unsigned context; /* on 7.3, N puts it into the secondary KFD context N - 1 */
    unsigned queues;  /* at least one, for the kinds that have any */
    struct wg_sim_span life;
    uint64_t vram_bytes;

    /* For each queue: its share of the partition's waves, or of the time on its engine. */
    double load;
    double swing; /* how far waves and backlog wander, as a share of their means */

    unsigned backlog_packets;
    unsigned packets_per_second;
    unsigned ring_bytes; /* a power of two; 1 MiB by default */
    struct wg_sim_span stall;
    struct wg_sim_work_phase phases[WG_SIM_MAX_PHASES];
    bool pm4;
    bool gws;
    bool waiting; /* its IQ timer runs */
};

/* What a process does on the host. That does not change its work, which has its own `stall`. */
enum wg_sim_host {
    WG_SIM_HOST_COMPUTES, /* or spins while it waits for its GPU */
    WG_SIM_HOST_WRITES,   /* a checkpoint, with little CPU time */
    WG_SIM_HOST_COMPILES, /* it sleeps while its child works */
    WG_SIM_HOST_STOPPED,
    WG_SIM_HOST_FROZEN,
    WG_SIM_HOST_BLOCKED,       /* on a file server that does not answer */
    WG_SIM_HOST_CHILD_BLOCKED, /* it sleeps, and its data loader is blocked */
    WG_SIM_HOST_SLEEPS,
    WG_SIM_HOST_THROTTLED,
    WG_SIM_HOST_COUNT,
};

/* Its span counts from the process's start. The phases of one process must not overlap. */
struct wg_sim_host_phase {
    enum wg_sim_host what;
    struct wg_sim_span span;
};

/* A process without any work has only opened KFD. Each life has its own start time and PASID, but
 * the same pid, queue ids and doorbells. Lives that never overlap may share those too. */
struct wg_sim_process {
    uint32_t pid;
    uint32_t uid;
    const char *comm;
    const char *cgroup;    /* the path alone */
    const char *pod;       /* its directory in var/log/pods */
    const char *container; /* its link in var/log/containers */
    struct wg_sim_span life;

    struct wg_sim_span evicted; /* from its own start */
    unsigned faults_per_second;
    bool hidden;   /* has no entry in proc */
    bool confined; /* its device cgroup allows only the GPUs on which it has work */
    bool xnack;

    struct wg_sim_host_phase host[WG_SIM_MAX_HOST_PHASES]; /* outside them it computes */
    const char *environment;                               /* variables, with spaces between them */
    unsigned first_rank; /* N + 1 makes it rank N, by RANK and by its Slurm task; copies count on */
    bool oom_killed;     /* the kernel logs that when its life ends */

    /* Stands for this many processes, with rising pids. If `spread`, each one's work moves on to
     * the node's next partition. */
    bool spread;
    unsigned copies;
    unsigned first_job; /* instead of `cgroup`: each copy is a Slurm job of its own */
    uint64_t stagger_ms;

    struct wg_sim_work work[WG_SIM_MAX_WORK];
};

/* A file in run/wavegauge/allocations. Two of one name must not live at once. */
struct wg_sim_allocation {
    const char *name;
    const char *text;
    struct wg_sim_span life;
    bool others_may_write;
};

enum wg_sim_message {
    WG_SIM_NO_MESSAGE,
    WG_SIM_LOG_VM_FAULT,
    WG_SIM_LOG_RING_TIMEOUT,
    WG_SIM_LOG_PREEMPTION_FAILURE,
    WG_SIM_LOG_OVERSUBSCRIPTION,
    WG_SIM_LOG_SDMA_EXHAUSTED,
    WG_SIM_LOG_RESET, /* a GPU's `reset` logs this and the next by itself */
    WG_SIM_LOG_RESET_SUCCEEDED,
    WG_SIM_LOG_RESET_FAILED,
    WG_SIM_LOG_LOST,
    WG_SIM_LOG_FATAL_ERROR,
    WG_SIM_LOG_MES_TIMEOUT,       /* a dead MES logs this every few seconds */
    WG_SIM_LOG_RECOVERY_DISABLED, /* with the hang that called for a reset */
    WG_SIM_LOG_SMU_TIMEOUT,       /* its firmware is dead if it also ails with WG_SIM_DEAD */
    WG_SIM_LOG_RESUME_FAILED,
    WG_SIM_LOG_PCIE_FAILED,
    WG_SIM_LOG_BAD_PAGE_LIMIT,
    WG_SIM_LOG_POISON_CONSUMED,
    WG_SIM_LOG_TASK_BLOCKED,
    WG_SIM_LOG_IOMMU_FAULT,
    WG_SIM_LOG_OOM_KILL, /* a process's `oom_killed` logs this by itself */
    WG_SIM_LOG_BOUND,    /* a GPU's `life` logs this and the next by itself */
    WG_SIM_LOG_UNBOUND,
    WG_SIM_LOG_TEXT, /* the event's own `text` */
};

struct wg_sim_event {
    enum wg_sim_message message;
    unsigned gpu;
    uint32_t pid; /* the process that the message names, if it names one */
    uint64_t at_ms;
    uint64_t every_ms;
    uint64_t until_ms; /* when it stops repeating; 0 for never */
    const char *text;  /* whole lines, with newlines between them */
};

/* An adapter with one port. */
struct wg_sim_rdma_port {
    const char *device;
    struct wg_sim_span down;
    bool uncabled;
    bool ethernet;
};

/* Where a slot's read pointer stands while a kernel runs. No source says, so tests play each. */
enum wg_sim_read_pointer {
    WG_SIM_STAYS_AT_KERNEL,
    WG_SIM_PASSES_KERNEL,
    WG_SIM_STOPS_INSIDE_PACKET, /* A captured MI308X shows it 12 dwords into a barrier. */
};

struct wg_sim_scenario {
    const char *name;
    const char *summary;

    enum wg_sim_kernel kernel;
    enum wg_sim_dkms dkms; /* only with WG_SIM_LINUX_6_12 */
    unsigned boot;         /* Scenarios with different numbers have different boot ids. */
    unsigned sched_policy;
    unsigned first_card;        /* other drivers have the DRM minors below it */
    unsigned hws_max_conc_proc; /* 0 leaves the driver's default */
    enum wg_sim_read_pointer read_pointer;
    bool no_debugfs;
    bool no_gfxoff;    /* amdgpu.ppfeaturemask turns it off */
    uint64_t slice_ms; /* how long oversubscribed queues keep their slots; 10 by default */

    bool no_ptrace; /* the reader may not trace: it gets no environ, io or wchan */
    bool numa_balancing;
    bool iommu_translates;
    struct wg_sim_rdma_port rdma_ports[WG_SIM_MAX_RDMA_PORTS];

    struct wg_sim_gpu gpus[WG_SIM_MAX_GPUS];
    const struct wg_sim_process *processes;
    size_t process_count;
    const struct wg_sim_allocation *allocations; /* without any, there is no directory */
    size_t allocation_count;
    struct wg_sim_event events[WG_SIM_MAX_EVENTS];
};

#define WG_SIM_PROCESSES(array) .processes = (array), .process_count = WG_ARRAY_LEN(array)
#define WG_SIM_ALLOCATIONS(array) .allocations = (array), .allocation_count = WG_ARRAY_LEN(array)

/* The named scenarios. Both return NULL if there is no such one. */
const struct wg_sim_scenario *wg_sim_scenario_at(size_t index);
const struct wg_sim_scenario *wg_sim_scenario_find(const char *name);

bool wg_sim_kernel_drives(enum wg_sim_kernel kernel, enum wg_sim_chip chip);
const char *wg_sim_kernel_release(enum wg_sim_kernel kernel);
const char *wg_sim_chip_name(enum wg_sim_chip chip);
