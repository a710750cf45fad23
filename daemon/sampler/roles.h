/* A role is one thread's place in the sampler: its channel, its mailbox and its alarm. The sampler
 * owns it. It outlasts its worker, which is replaced when a file blocks it. */
#pragma once

#include "collectors/task.h"
#include "daemon/ring/channels.h"
#include "daemon/sampler/guard.h"
#include "daemon/sampler/threading.h"

/* A line of threads.def. */
struct wg_thread_traits {
    uint64_t phase_ns;
    double budget_share;
    uint64_t patience_ns;
};

struct wg_role {
    struct wg_sampler *sampler;
    const struct wg_thread_traits *traits;
    enum wg_thread_kind kind;
    uint8_t gpu_index; /* It may be WG_NO_GPU. */

    /* Any thread may use these. */
    struct wg_channel *channel;
    _Atomic(struct wg_view *) mailbox;
    struct wg_blocked_files blocked;
    struct wg_alarm alarm;
    atomic_uint steps_asked, steps_answered; /* These leave out its periodic steps. */
    atomic_bool host_waits;
    _Atomic double needed_cores; /* This is unstretched, but with the waves at their slowest. */
    _Atomic double spent_cores;  /* This is the same after stretching. */

    /* Only the role's worker uses these. */
    struct wg_ring_end ring;
    struct wg_view *view; /* This is the latest that it took or made, or NULL. */

    /* Only the supervisor uses these. It is the thread that called the sampler. */
    struct wg_worker *worker; /* It may be NULL. */
    bool has_thread, was_replaced;
    uint64_t watched_call, watched_ns;
    uint64_t next_step_ns; /* It is used only without threads. */
};

struct wg_sampler {
    struct wg_io *io;
    const struct wg_config *config;
    struct wg_rings *rings;
    struct wg_threading *threading; /* It is NULL while the caller steps the sampler. */
    uint64_t origin_ns;
    bool single_pass; /* A worker then steps only when it is asked to. */

    atomic_uint registers_refused[WG_MAX_GPUS];
    struct wg_questions questions;
    struct wg_handle_paths handle_paths;

    struct wg_role roles[WG_CHANNEL_COUNT]; /* They are by channel. */
    atomic_size_t role_count;               /* It includes those of the GPUs found so far. */

    struct wg_alarm supervisor_alarm;
    uint64_t looked_ns;
    atomic_uint thread_count; /* It includes abandoned threads. */
    atomic_bool stopping;
};

void wg_roles_init(struct wg_sampler *sampler);
void wg_roles_release(struct wg_sampler *sampler);

/* The host's worker calls this to hand a copy of its draft to all others. */
void wg_roles_share_view(struct wg_sampler *sampler, const struct wg_view *draft);

/* The role's worker calls this. Returns whether there was a new view, now in `role->view`. */
bool wg_role_take_view(struct wg_role *role);

/* Makes the role's worker step now, or again when it has finished. Never waits. */
void wg_role_wake(struct wg_role *role);

/* Returns whether every step that was asked of the role has ended. */
bool wg_role_has_answered(const struct wg_role *role);
