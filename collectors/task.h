/* A task is the part of a collector that runs on one thread. The sampler calls it when it is due,
 * and publishes the run that it wrote. A task never logs: the server does, from the run's cause. */
#pragma once

#include "collectors/gates.h"
#include "collectors/questions.h"
#include "hw/pci/power.h"
#include "wavegauge/file.h"
#include "wavegauge/run.h"
#include "wavegauge/threads.h"

/* What the tasks of one GPU share. */
struct wg_gpu_access {
    bool busy;       /* set by the sensors: kernel-scheduled work is keeping it awake anyway */
    bool was_active; /* load or a reset has been seen since the DRM counters were last read */

    uint64_t touches;    /* how often we have restarted the GPU's autosuspend timer */
    uint64_t visit_ns;   /* the step in which we last did */
    uint64_t touched_ns; /* and when exactly */

    uint64_t window_step_ns; /* the step in which GFXOFF was last held off */
    uint64_t window_ns;      /* and when exactly; 0 if never */
    bool addresses_confirmed;
    uint64_t addresses_retry_ns; /* 0 unless their check has failed */
    bool lacks_occupancy_file;   /* set by the waves, which have looked for it */

    struct wg_file power_status;
    struct wg_reset_probe reset_probe;
};

struct wg_context {
    struct wg_io *io;
    const struct wg_config *config;
    const struct wg_view *view;
    const struct wg_view_gpu *gpu; /* on a GPU's thread; otherwise NULL */
    struct wg_gpu_access *access;  /* also only on a GPU's thread */
    struct wg_view *draft;         /* on the host thread: `view`, to write to */
    unsigned stretch;              /* by which the CPU budget multiplies this thread's periods */
    uint64_t now_ns;               /* when this step began */

    /* By GPU index, the incarnation whose registers failed the address check. */
    atomic_uint *registers_refused;
    struct wg_questions *questions;

    /* The first file of this run that gave WG_BLOCKED. The sampler makes it the run's cause. */
    struct wg_failure blocked;

    /* A task on a GPU's thread sets this around a read that waits for a job or a disk. If the read
     * blocks, the thread is replaced, and the file gives WG_BLOCKED without failing the run. */
    bool reads_outside_gpu;

    /* Another thread has taken this one's place. The task's reads fail and its run is not
     * published. It must leave alone whatever it shares with other threads. */
    bool abandoned;

    struct wg_run run;
    uint64_t period_ns; /* a task may change it, for the wait until its next run */
    bool jittered;      /* the next run comes at a random instant of its period */
    bool withhold;      /* publish nothing this time */
    bool postponed;  /* publish nothing, and run again after the pause that lets the GPU suspend */
    bool lost_a_run; /* this task's last run found the ring full */

    /* A task with several runs calls this to publish `run`, and may then begin it anew. */
    void (*publish)(struct wg_context *context);

    /* Both make a host-wide thread ask its tasks whether they are urgent. `consult` is for the host
     * thread, and waits a moment for them. */
    void (*wake)(struct wg_context *context, enum wg_thread_kind thread);
    void (*consult)(struct wg_context *context, enum wg_thread_kind thread);
};

struct wg_task {
    enum wg_collector collector;
    enum wg_thread_kind thread;
    enum wg_vendor vendor; /* a task on a GPU's thread runs only for this vendor's devices */
    bool for_any_vendor;   /* a host-wide task otherwise needs one such device */
    bool needs_no_view;    /* when it is urgent it runs even before the first view */

    enum wg_period period;
    uint64_t fixed_period_ns; /* instead of `period`, if not 0 */

    /* The state starts zeroed. On a GPU's thread it is released and zeroed again when the GPU
     * goes or changes its incarnation. `release` and `is_urgent` are optional. */
    size_t state_size;
    void (*collect)(struct wg_context *context, void *state);
    void (*release)(struct wg_io *io, void *state);

    /* Says whether to run early. It is asked at each new view and when the thread is woken, and
     * reads nothing. */
    bool (*is_urgent)(const struct wg_context *context, const void *state);
};

/* Every task in running order, up to a NULL. */
extern const struct wg_task *const wg_tasks[];

/* Declares the tasks of all collectors, which are constants. */

#define COLLECTOR(id, name, summary) extern const struct wg_task wg_##name##_task;
#include "wavegauge/collectors.def"
#undef COLLECTOR

/* The part of `hqd` that spans all GPUs. */
extern const struct wg_task wg_hqds_task;
