/* What crosses from the sampler to the server: facts, not series.
 *
 * A run is a header and the records of one collector's one pass. It is complete in itself: it
 * replaces that collector's last run, and a gauge that it leaves out becomes absent. In a record,
 * `gpu` is an index, which belongs to one PCI address for the daemon's life. */
#pragma once

#include "wavegauge/base.h"
#include "wavegauge/host_state.h"
#include "wavegauge/log_records.h"

#define WG_NO_GPU UINT8_MAX
#define WG_NO_UID UINT32_MAX
#define WG_MAX_READING_LABELS 3

enum wg_probe {
    WG_PROBE_NOT_MADE,
    WG_PROBE_STEADY,
    WG_PROBE_RESETTING,
};

struct wg_run_header {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t period_ns; /* the next run is due within this time */
    uint64_t cpu_ns;
    uint32_t incarnation; /* the GPU's, or for a host-wide run the topology's */
    uint8_t collector;    /* enum wg_collector */
    uint8_t gpu;          /* or WG_NO_GPU */
    uint8_t cause;        /* enum wg_cause */
    uint8_t probe;        /* enum wg_probe: the last reset probe of this run */
};

enum wg_record_type {
#define RECORD(id, member, type) WG_RECORD_##id,
#include "wavegauge/records.def"
#undef RECORD
    WG_RECORD_TYPE_COUNT,
};

/* Says more about the run's cause, such as a path and an error. */
struct wg_record_detail {
    char text[240];
};

/* A counter may fall, after a reset: the server takes that as a restart from 0. */
struct wg_record_reading {
    double value;
    uint16_t reading; /* enum wg_reading */
    uint8_t gpu;      /* or WG_NO_GPU */
    char labels[197]; /* values, each terminated */
};

enum wg_vendor {
    WG_VENDOR_AMD,
    WG_VENDOR_GAUDI,
    WG_VENDOR_COUNT,
};

/* Who has a GPU's PCI device. */
enum wg_binding {
    WG_BINDING_OURS,  /* amdgpu or habanalabs has it */
    WG_BINDING_NONE,  /* it is on the bus, with no driver */
    WG_BINDING_OTHER, /* it was given to another driver, such as vfio-pci */
    WG_BINDING_GONE,  /* it is not on the bus */
};

/* Unless the binding is ours, only `gpu`, `vendor` and `pci` are known. */
struct wg_record_gpu {
    uint32_t incarnation;
    int32_t card;  /* N of cardN or accelN, or -1 */
    int32_t index; /* in KFD's order, or -1 */
    uint8_t gpu;
    uint8_t vendor; /* enum wg_vendor */
    uint8_t suspended;
    uint8_t wake_failed;
    uint8_t counts_errors;  /* it has a ras directory */
    uint8_t lacks_kfd_node; /* it has none, and should have */
    uint16_t binding;       /* enum wg_binding */
    char pci[WG_PCI_SIZE];
    char architecture[16];
};

enum wg_scheduler {
    WG_SCHEDULER_UNKNOWN,
    WG_SCHEDULER_HWS,
    WG_SCHEDULER_HWS_NO_OVERSUBSCRIPTION,
    WG_SCHEDULER_NO_HWS,
    WG_SCHEDULER_MES,
    WG_SCHEDULER_COUNT,
};

enum wg_queue_type {
    WG_QUEUE_COMPUTE,
    WG_QUEUE_SDMA,
    WG_QUEUE_SDMA_XGMI,
    WG_QUEUE_TYPE_COUNT,
};

/* One KFD node. A count of 0 is unknown, or not offered. */
struct wg_record_partition {
    uint64_t memory_bytes; /* its share of the VRAM */
    uint32_t gpu_id;
    uint32_t render_minor;
    uint32_t xccs;
    uint32_t shader_engines; /* of one XCC */
    uint32_t compute_units;
    uint32_t waves_per_unit;
    uint32_t queue_slots[WG_QUEUE_TYPE_COUNT];
    uint32_t vmid_slots;
    uint8_t gpu;
    uint8_t partition;
    uint8_t scheduler; /* enum wg_scheduler */
    int8_t isolated;   /* 0, 1, or -1 if unknown */
    uint32_t zero;     /* in place of padding, so that two can be compared as bytes */
};

/* Labels of the run's GPU. An empty one keeps what the server knew. */
struct wg_record_identity {
    char model[96];
    char architecture[16]; /* where the topology cannot tell */
    char unique_id[24];
    char serial[48];
    char vbios[48];
    char compute_partition[12];
    char memory_partition[12];
};

enum wg_workload_kind {
    WG_WORKLOAD_UNKNOWN,
    WG_WORKLOAD_USER,
    WG_WORKLOAD_UNIT,
    WG_WORKLOAD_CONTAINER,
    WG_WORKLOAD_POD,
    WG_WORKLOAD_SPUR,
    WG_WORKLOAD_FLUX,
    WG_WORKLOAD_PBS,
    WG_WORKLOAD_SLURM,
    WG_WORKLOAD_RUN,   /* only inside `wavegauge run`: the processes of its command */
    WG_WORKLOAD_OTHER, /* the server's, for those beyond the limit */
    WG_WORKLOAD_KIND_COUNT,
};

#define WG_CONTAINER_NAME_SIZE 64

/* What a process record says of its workload, and of its own place there. */
enum wg_process_name {
    WG_PROCESS_WORKLOAD_ID,
    WG_PROCESS_POD_NAMESPACE,
    WG_PROCESS_POD_NAME,
    WG_PROCESS_STEP,
    WG_PROCESS_TASK,
    WG_PROCESS_CONTAINER,
    WG_PROCESS_NAME_COUNT,
};

/* Names the process to which the following partition process and client records belong. */
struct wg_record_process {
    uint64_t start_ticks; /* 0 if unknown */
    uint32_t pid;
    uint32_t uid; /* or WG_NO_UID */
    char comm[16];
    uint8_t workload_kind; /* enum wg_workload_kind */
    char workload[583];    /* by enum wg_process_name: each terminated */
};

/* Says that the allocation directory was read, so that no record means none. */
struct wg_record_allocation_list {
    uint8_t cut; /* some files were left unread, so a missing record proves nothing */
};

enum wg_job_name {
    WG_JOB_ID,
    WG_JOB_USER,
    WG_JOB_NAME,
    WG_JOB_ACCOUNT,
    WG_JOB_QUEUE,
    WG_JOB_ARRAY_ID,
    WG_JOB_POD_NAMESPACE,
    WG_JOB_POD_NAME,
    WG_JOB_ALIAS,
    WG_JOB_NAME_COUNT,
};

#define WG_JOB_NAMES_SIZE 994

/* A file expires when its writer stops renewing it, which does not show that the job has ended. */
enum wg_lease {
    WG_LEASE_UNBROKEN,
    WG_LEASE_EXPIRED,
    WG_LEASE_RENEWED, /* after it had expired */
};

/* One allocation file. The grants after it belong to its workload. */
struct wg_record_allocation {
    uint32_t uid;          /* the job's user, or 0 if the file does not say */
    uint8_t workload_kind; /* enum wg_workload_kind */
    uint8_t refused; /* the file is now invalid, and these names are from its last good content */
    uint8_t lease;   /* enum wg_lease */
    char names[WG_JOB_NAMES_SIZE]; /* by enum wg_job_name: each terminated */
};

struct wg_record_grant {
    uint8_t gpu;
    uint8_t partitions; /* a bit for each; none for a device that was not found */
    char container[WG_CONTAINER_NAME_SIZE]; /* empty for the workload as a whole */
};

struct wg_record_user {
    uint32_t uid;
    char name[68];
};

/* What KFD says of a process on one partition, summed over its contexts. Any of the 64-bit values
 * may be WG_UNKNOWN. */
struct wg_record_partition_process {
    uint64_t vram_bytes;
    uint64_t evicted_ms;
    uint64_t page_faults;
    uint64_t queues_changed_ns; /* when its present set of queues had first been seen whole */
    uint32_t pasid;             /* 0 if unknown */
    uint16_t queues[WG_QUEUE_TYPE_COUNT];
    uint8_t queues_unknown; /* one of the process's queues could not be read */
    uint8_t contexts;       /* those with a queue: each is a process to the scheduler */
    uint8_t gpu;
    uint8_t partition;
};

enum wg_engine {
    WG_ENGINE_GFX,
    WG_ENGINE_COMPUTE,
    WG_ENGINE_DMA,
    WG_ENGINE_DECODE,
    WG_ENGINE_ENCODE,
    WG_ENGINE_JPEG,
    WG_ENGINE_VPE,
    WG_ENGINE_COUNT,
};

/* One DRM client, or the owner of a Gaudi. Each client comes once in a run. */
struct wg_record_client {
    uint64_t client_id;
    uint64_t vram_bytes;                 /* or WG_UNKNOWN */
    uint64_t engine_ns[WG_ENGINE_COUNT]; /* 0 if never used, or WG_UNKNOWN */
    uint32_t pasid;                      /* 0 if unknown */
    uint8_t gpu;
    uint8_t partition;
    uint8_t owns_device; /* all of the device's used memory is this process's */
    uint64_t gtt_bytes;  /* or WG_UNKNOWN */
};

struct wg_record_sdma {
    uint64_t busy_us; /* or WG_UNKNOWN */
    uint32_t pid;
    uint8_t partition;
};

/* Says that the run covers this partition, so that no record means none. The waves, queue waves,
 * slot, runlist, doorbell and evicted records after it belong to that partition. */
struct wg_record_scan {
    uint32_t wave_resolution; /* in a run of waves */
    uint8_t gpu;
    uint8_t partition;
    uint8_t waves_by_queue;
};

struct wg_record_waves {
    uint64_t waves; /* or WG_UNKNOWN */
    uint32_t pid;
};

struct wg_record_queue_waves {
    uint32_t doorbell; /* 0 if the slot changed hands */
    uint32_t waves;
};

/* A compute slot with a queue mapped. */
struct wg_record_slot {
    uint64_t consumed_dwords; /* since the queue was made; WG_UNKNOWN where the pointers wrap */
    uint32_t doorbell;
    uint32_t read_pointer;
    uint32_t ring_dwords;
    uint32_t backlog_dwords;
    uint8_t pipe;
    uint8_t queue;
    uint8_t vmid;
    uint8_t aql;
    uint8_t waiting;
    uint8_t torn; /* it changed hands during the read: only pipe and queue hold */
};

/* A copy engine's slot with a queue mapped. It belongs to the SDMA scan before it, which is a
 * struct wg_record_scan for these slots alone. */
struct wg_record_sdma_slot {
    uint64_t consumed_bytes; /* since the queue was made; WG_UNKNOWN where the pointers wrap */
    uint64_t ring_bytes;
    uint64_t backlog_bytes;
    uint32_t doorbell;
    uint8_t engine; /* within the partition */
    uint8_t queue;
    uint8_t torn; /* it changed hands during the read: only engine and queue hold */
};

/* Where a process stands still. A later value outweighs an earlier one. */
enum wg_position {
    WG_POSITION_UNKNOWN,
    WG_POSITION_BARRIER,
    WG_POSITION_COLLECTIVE,
    WG_POSITION_KERNEL,
};

#define WG_KERNEL_NAME_SIZE 104

/* All of a process's compute queues on one partition, from its own memory, which it can forge. */
struct wg_record_aql {
    uint64_t consumed_packets, backlog_packets;
    uint64_t still_ns;          /* the longest that a queue with a backlog has not advanced */
    uint64_t queues_changed_ns; /* the process's latest change that this takes in */
    uint32_t pid;
    uint32_t queues;
    uint8_t gpu;
    uint8_t partition;
    uint8_t compared;                 /* each queue has been read twice, so `still_ns` is known */
    uint8_t position;                 /* enum wg_position */
    uint8_t near;                     /* the kernel may have ended */
    char kernel[WG_KERNEL_NAME_SIZE]; /* empty unless it stands still in one */
};

enum wg_oversubscription {
    WG_OVER_QUEUES,
    WG_OVER_PROCESSES,
    WG_OVER_GWS,
    WG_OVER_XNACK,
    WG_OVER_UNKNOWN, /* the driver says so, and none of the others explains it */
    WG_OVER_COUNT,
};

/* Says whether and why the driver finds the scanned partition oversubscribed, from a complete
 * runlist. */
struct wg_record_runlist {
    uint8_t oversubscribed[WG_OVER_COUNT];
    uint8_t xnack_unknown; /* modes are mixed, but another cause hides whether that counts */
};

struct wg_record_doorbell {
    uint32_t doorbell;
    uint32_t pid;
    uint8_t sdma; /* its queue is not a compute queue */
};

/* Whether a process's queues are missing from a complete runlist. */
struct wg_record_evicted {
    uint32_t pid;
    uint32_t pasid; /* 0 if unknown */
    uint8_t evicted;
};

enum wg_event_kind {
    WG_EVENT_RESET,
    WG_EVENT_VM_FAULT,
    WG_EVENT_RING_TIMEOUT,
    WG_EVENT_PREEMPTION_FAILURE,
    WG_EVENT_OVERSUBSCRIPTION,
    WG_EVENT_SDMA_EXHAUSTED,
    WG_EVENT_LOST,
    WG_EVENT_RESET_FAILED,
    WG_EVENT_FATAL_ERROR,
    WG_EVENT_IOMMU_FAULT,
    WG_EVENT_KIND_COUNT,
};

/* Unlike other records, an event is counted once, and no later run replaces it. */
struct wg_record_event {
    uint64_t wall_ns;
    uint32_t pasid; /* 0 if the message names none; pid likewise */
    uint32_t pid;
    uint8_t gpu;       /* WG_NO_GPU if the message names none */
    uint8_t kind;      /* enum wg_event_kind */
    uint8_t succeeded; /* no new event: the GPU's reset has ended well */
    char comm[16];
    char message[229];
};
