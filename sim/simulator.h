/* The simulator as tests see it: an io table, a clock that they may drive, and the truth.
 *
 * What a read gives depends on the scenario and the time alone, with two exceptions that the
 * hardware has too: reads restart a GPU's autosuspend timer, and hold GFXOFF off. Any thread may
 * call. */
#pragma once

#include "sim/scenario.h"
#include "wavegauge/io.h"

#define WG_SIM_MAX_HANDLES 8192
#define WG_SIM_MAX_SLOTS 32
#define WG_SIM_QUEUE_KINDS 3 /* compute, SDMA, XGMI SDMA */
#define WG_SIM_PACKET_BYTES 64
#define WG_SIM_COPY_BYTES 28 /* a packet of an SDMA queue */

struct wg_sim;

enum wg_sim_clock {
    WG_SIM_REAL_TIME,
    WG_SIM_VIRTUAL_TIME, /* stands still until it is advanced */
};

/* Copies the scenario, but borrows its strings. Returns -EINVAL if no such node can exist. */
int wg_sim_new(const struct wg_sim_scenario *scenario, enum wg_sim_clock clock,
               struct wg_sim **ret);

/* Freeing this io table frees the simulator. */
struct wg_io *wg_sim_io(struct wg_sim *sim);

/* Time since the scenario's start. */
uint64_t wg_sim_elapsed_ns(const struct wg_sim *sim);

/* In virtual time, these move the clocks on, and the clock of CPU time. */
void wg_sim_advance(struct wg_sim *sim, uint64_t ns);
void wg_sim_spend_cpu(struct wg_sim *sim, uint64_t ns);

/* In virtual time, this goes to any moment, so that a test can ask what was true then. */
void wg_sim_seek(struct wg_sim *sim, uint64_t elapsed_ns);

/* The next reader of the kernel log starts at the boot again, as a restarted daemon does. A
 * scenario is one boot, and the io table never shows the lines of another. */
void wg_sim_reopen_log(struct wg_sim *sim);

/* Whether the kernel has by now logged a fault that makes the GPU unfit for work, and that no later
 * reset or rebind has mended. */
bool wg_sim_log_condemns(const struct wg_sim *sim, unsigned gpu);

/* Whether the GPU is unfit for work now, for any reason. One that vfio-pci has is not sick. */
bool wg_sim_is_sick(const struct wg_sim *sim, unsigned gpu);

size_t wg_sim_open_handles(const struct wg_sim *sim);

/* How many reads of a process's memory have touched VRAM. */
unsigned wg_sim_vram_reads(const struct wg_sim *sim);
int wg_sim_gpu_of_handle(const struct wg_sim *sim, int handle); /* -1 if its file is no GPU's */
const struct wg_sim_scenario *wg_sim_scenario_of(const struct wg_sim *sim);

/* Totals since the scenario's start, which no reset or wrap disturbs. */
struct wg_sim_totals {
    double seconds;
    double busy_seconds;
    double spinning_seconds; /* a part of the former */
    double joules;
    double throttled_seconds;
    double xgmi_kilobytes; /* of each link, each way */
    uint64_t errors;
};

struct wg_sim_sensors {
    unsigned busy_percent;
    unsigned memory_busy_percent;
    unsigned watts;
    unsigned edge_celsius;
    unsigned junction_celsius;
    unsigned memory_celsius;
    unsigned graphics_mhz;
    unsigned memory_mhz;
    unsigned millivolts;
    unsigned fan_rpm;
    bool throttled;
};

struct wg_sim_gpu_truth {
    const char *pci;
    unsigned card;
    unsigned render_minor; /* of its first partition; the others follow */
    unsigned xccs;
    unsigned partitions; /* KFD nodes at this moment */
    uint32_t gfx_target; /* 0 for a Gaudi */
    uint64_t register_bytes;
    uint32_t xcc_bases[WG_MAX_PARTITIONS]; /* in dwords, by logical XCC */

    bool bound;
    bool resetting;
    bool suspended;
    bool virtual_function;
    bool partitionable;
    bool has_gfxoff;
    bool gfxoff_held_off;
    bool has_occupancy_file;
    bool in_use;      /* a KFD process has a queue on it */
    bool has_clients; /* any process that works on it is alive */
    unsigned holders;
    bool held_by_global_lock; /* this driver lets any KFD process bar every repartition */
    unsigned resets;          /* begun so far */
    unsigned wakeups;         /* by a reader */

    enum wg_sim_ptl ptl;
    uint32_t iq_wait_time[2];
    uint64_t vram_bytes;
    uint64_t vram_used_bytes;
    struct wg_sim_sensors sensors;
    struct wg_sim_totals totals;
};

struct wg_sim_slot_truth {
    unsigned pipe;
    unsigned queue;
    unsigned vmid;
    uint32_t doorbell;
    uint32_t pid;
    unsigned backlog_packets;
    unsigned ring_bytes;
    bool pm4;
};

struct wg_sim_oversubscription {
    bool queues;
    bool processes;
    bool gws;
    bool xnack;
};

struct wg_sim_partition_truth {
    uint32_t gpu_id;
    const char *scheduler; /* as the metrics spell it */
    unsigned compute_units;
    unsigned waves_per_unit;
    unsigned queues[WG_SIM_QUEUE_KINDS];
    unsigned queue_slots[WG_SIM_QUEUE_KINDS];
    unsigned processes;
    unsigned process_limit;
    uint64_t queues_digest; /* changes when a queue comes or goes, is evicted or restored */
    bool has_runlist;
    struct wg_sim_oversubscription oversubscribed;
    unsigned waves;
    unsigned rounded_waves; /* each context's share rounded up to whole compute units */
    unsigned slots_waiting;
    uint64_t backlog_bytes;
    struct wg_sim_slot_truth slots[WG_SIM_MAX_SLOTS];
    unsigned slots_occupied;
};

/* One KFD process on one partition, summed over its contexts. */
struct wg_sim_process_truth {
    uint32_t pid;
    uint32_t pasid;
    uint64_t age_ms;
    unsigned contexts;
    unsigned queues[WG_SIM_QUEUE_KINDS];
    unsigned waves;
    unsigned rounded_waves;
    uint64_t vram_bytes;
    uint64_t sdma_us;
    uint64_t evicted_ms;
    uint64_t page_faults;
    unsigned mapped_queues;   /* of its compute queues */
    uint64_t backlog_packets; /* of its mapped queues */
    uint64_t consumed_packets;
    bool evicted;
};

size_t wg_sim_gpu_count(const struct wg_sim *sim);
size_t wg_sim_process_count(const struct wg_sim *sim); /* copies included, alive or not */

const struct wg_sim_process *wg_sim_process_at(const struct wg_sim *sim, size_t process);

struct wg_sim_gpu_truth wg_sim_gpu_truth(const struct wg_sim *sim, unsigned gpu);

/* Returns whether some process has queues that can make mqds overrun its buffer. With `by_type` it
 * goes only by the queues' types, as a reader that does not know their engines must. */
bool wg_sim_mqds_may_overrun(const struct wg_sim *sim, bool by_type);

/* Each returns false if there is no such thing at this moment. A process is on a partition where
 * it has a queue or memory; while it lives, its counters are given for the others too. */
bool wg_sim_partition_truth(const struct wg_sim *sim, unsigned gpu, unsigned partition,
                            struct wg_sim_partition_truth *ret);
bool wg_sim_process_truth(const struct wg_sim *sim, size_t process, unsigned gpu,
                          unsigned partition, struct wg_sim_process_truth *ret);

/* What a process really does on a partition. If it has several kinds of work there, the one that
 * comes last here counts. */
enum wg_sim_doing {
    WG_SIM_NOT_THERE,
    WG_SIM_HAS_NO_WORK,
    WG_SIM_IN_A_LONG_KERNEL,
    WG_SIM_HUNG,
    WG_SIM_ADVANCING,
    WG_SIM_EVICTED,
};

enum wg_sim_doing wg_sim_process_doing(const struct wg_sim *sim, size_t process, unsigned gpu,
                                       unsigned partition);

/* The SDMA queues that are in a partition's slots: of one pid, or of all if that is 0. */
struct wg_sim_sdma_truth {
    unsigned slots_occupied;
    uint64_t backlog_bytes;
};

struct wg_sim_sdma_truth wg_sim_sdma_truth(const struct wg_sim *sim, unsigned gpu,
                                           unsigned partition, uint32_t pid);

enum wg_sim_sdma_address {
    WG_SIM_NOT_SDMA,
    WG_SIM_SDMA_REGISTER,
    WG_SIM_SDMA_GAP, /* in a slot, but left out of the driver's own dump */
};

/* `address` is in dwords. */
enum wg_sim_sdma_address wg_sim_sdma_address(const struct wg_sim *sim, unsigned gpu,
                                             uint64_t address);
