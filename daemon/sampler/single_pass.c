/* Runs every task once, on the daemon's own threads, and ends in time whatever blocks. */
#include <errno.h>

#include "daemon/sampler/sampler.h"
#include "daemon/sampler/threads.h"

/* These count from the start of the pass. Each leaves the later rounds time for a blocked file of
 * their own. */
#define FIRST_SCAN_ENDS_NS (8 * WG_SECOND)
#define GPUS_END_NS (10 * WG_SECOND)
#define SECOND_SCAN_ENDS_NS (11 * WG_SECOND)
#define RUNLIST_ENDS_NS (17 * WG_SECOND)
#define LAST_SCAN_ENDS_NS (18 * WG_SECOND)

#define SCAN_GAP_NS WG_SECOND
#define STOP_NS (250 * WG_MILLISECOND)

struct pass {
    struct wg_sampler *sampler;
    uint64_t began_ns;
    uint64_t scanned_ns; /* when the host was last asked to */
    void (*drain)(void *context);
    void *context;
    int error;
};

static uint64_t elapsed_ns(const struct pass *pass)
{
    return wg_io_now(pass->sampler->io) - pass->began_ns;
}

/* Roles are checked in the order in which they wake each other. */
static bool have_answered(const struct wg_sampler *sampler, size_t first, size_t end)
{
    while (first < end && wg_role_has_answered(&sampler->roles[first]))
        first++;
    return first == end;
}

static void ask_for_scan(struct pass *pass)
{
    pass->scanned_ns = elapsed_ns(pass);
    wg_role_wake(&pass->sampler->roles[WG_THREAD_HOST]);
}

/* The host goes on making views meanwhile, or a slow worker's view would expire. */
static void await(struct pass *pass, size_t first, size_t end, uint64_t ends_ns)
{
    struct wg_sampler *sampler = pass->sampler;

    while (pass->error == 0 && !have_answered(sampler, first, end) && elapsed_ns(pass) < ends_ns) {
        if (first != WG_THREAD_HOST && elapsed_ns(pass) >= pass->scanned_ns + SCAN_GAP_NS)
            ask_for_scan(pass);

        int r = wg_threads_supervise(sampler);
        pass->error = WG_MIN(r, 0);
        wg_threads_wait(sampler, wg_io_now(sampler->io) + WG_LOOK_GAP_NS);
    }
    pass->drain(pass->context);
}

/* A scan that was held up has made a view that is old already, so another follows. */
static void scan(struct pass *pass, uint64_t ends_ns)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        ask_for_scan(pass);
        await(pass, WG_THREAD_HOST, WG_THREAD_HOST + 1, ends_ns);
        if (elapsed_ns(pass) < pass->scanned_ns + SCAN_GAP_NS)
            return;
    }
}

static void run_round(struct pass *pass, size_t first, size_t end, uint64_t ends_ns)
{
    for (size_t i = first; i < end; i++)
        wg_role_wake(&pass->sampler->roles[i]);
    await(pass, first, end, ends_ns);
}

int wg_sampler_one_shot(struct wg_sampler *sampler, void (*drain)(void *context), void *context)
{
    struct pass pass = { sampler, wg_io_now(sampler->io), .drain = drain, .context = context };

    _Static_assert(WG_THREAD_RUNLIST == WG_THREAD_HOST + 1, "the other threads follow these two");
    sampler->single_pass = true;

    /* The runlist comes last, as it stands in for the register files that the GPUs found unfit. */
    scan(&pass, FIRST_SCAN_ENDS_NS);
    run_round(&pass, WG_THREAD_RUNLIST + 1, atomic_load(&sampler->role_count), GPUS_END_NS);
    scan(&pass, SECOND_SCAN_ENDS_NS);
    run_round(&pass, WG_THREAD_RUNLIST, WG_THREAD_RUNLIST + 1, RUNLIST_ENDS_NS);
    scan(&pass, LAST_SCAN_ENDS_NS);

    bool stopped = wg_threads_stop(sampler, wg_io_now(sampler->io) + STOP_NS);
    for (size_t i = 0; i < atomic_load(&sampler->role_count); i++)
        wg_channel_give_up(sampler->roles[i].channel);
    drain(context);
    return stopped ? pass.error : -ETIMEDOUT;
}
