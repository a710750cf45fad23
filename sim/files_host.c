/* Serves what a process does on the host: its threads, its child, its environment and its cgroup.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "sim/tree.h"
#include "wavegauge/text.h"

/* A process has a main thread and one that only sleeps. Some have a child. */
#define HELPER_THREAD_OFFSET 2000000
#define CHILD_OFFSET 1000000
#define PERIODS_PER_SECOND 10

struct activity {
    char letter;
    unsigned ticks, wakeups, bytes; /* each second */
};

/* For the process and for its child. One that waits still has a watchdog and a heartbeat. */
static const struct activity activities[WG_SIM_HOST_COUNT][2] = {
    [WG_SIM_HOST_COMPUTES] = { { 'R', 100, 50 }, { 'S' } },
    [WG_SIM_HOST_WRITES] = { { 'D', 2, 90, 50000000 }, { 'S' } },
    [WG_SIM_HOST_COMPILES] = { { 'S', 1, 1 }, { 'R', 100, 5 } },
    [WG_SIM_HOST_STOPPED] = { { 'T' }, { 'S' } },
    [WG_SIM_HOST_FROZEN] = { { 'S' }, { 'S' } },
    [WG_SIM_HOST_BLOCKED] = { { 'D', 1 }, { 'S' } },
    [WG_SIM_HOST_CHILD_BLOCKED] = { { 'S', 1, 1 }, { 'D' } },
    [WG_SIM_HOST_SLEEPS] = { { 'S', 1, 1, 200 }, { 'S' } },
    [WG_SIM_HOST_THROTTLED] = { { 'R', 20, 10 }, { 'S' } },
};

struct totals {
    char letter;
    uint64_t ticks, wakeups, bytes;
};

/* Returns for how many milliseconds the process has done this. */
static uint64_t time_in(const struct wg_sim_place *place, enum wg_sim_host what)
{
    uint64_t age = wg_sim_task_age(place->task, place->now), scripted = 0, own = 0;

    for (size_t i = 0; i < WG_SIM_MAX_HOST_PHASES; i++) {
        const struct wg_sim_host_phase *phase = &place->task->plan.host[i];
        uint64_t ms = phase->what ? wg_sim_span_total(&phase->span, age) : 0;

        scripted += ms;
        own += phase->what == what ? ms : 0;
    }
    return what == WG_SIM_HOST_COMPUTES ? age - WG_MIN(scripted, age) : own;
}

static enum wg_sim_host present_activity(const struct wg_sim_place *place)
{
    const struct wg_sim_host_phase *phases = place->task->plan.host;

    for (size_t i = 0; i < WG_SIM_MAX_HOST_PHASES; i++)
        if (wg_sim_span_active(&phases[i].span, wg_sim_task_age(place->task, place->now)))
            return phases[i].what;
    return WG_SIM_HOST_COMPUTES;
}

static bool ever_does(const struct wg_sim_task *task, enum wg_sim_host what)
{
    for (size_t i = 0; i < WG_SIM_MAX_HOST_PHASES; i++)
        if (task->plan.host[i].what == what)
            return true;
    return false;
}

static bool has_child(const struct wg_sim_task *task)
{
    return ever_does(task, WG_SIM_HOST_COMPILES) || ever_does(task, WG_SIM_HOST_CHILD_BLOCKED);
}

/* The place's number is the id of the process or the thread that its path names. */
static struct totals totals_at(const struct wg_sim_place *place)
{
    uint64_t offset = place->number - place->task->plan.pid;
    bool is_child = offset == CHILD_OFFSET;
    struct totals sums = { activities[present_activity(place)][is_child].letter };

    if (offset == HELPER_THREAD_OFFSET)
        return (struct totals){ sums.letter == 'T' ? 'T' : 'S' };
    for (enum wg_sim_host what = 0; what < WG_SIM_HOST_COUNT; what++) {
        const struct activity *activity = &activities[what][is_child];
        uint64_t ms = time_in(place, what);

        sums.ticks += ms * activity->ticks;
        sums.wakeups += ms * activity->wakeups;
        sums.bytes += ms * activity->bytes;
    }
    return (struct totals){ sums.letter, sums.ticks / 1000, sums.wakeups / 1000,
                            sums.bytes / 1000 };
}

int wg_sim_read_stat(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_process *plan = &place->task->plan;
    uint64_t started = (WG_SIM_BOOT_MS + wg_sim_span_last_start(&plan->life, place->now)) / 10;
    struct totals totals = totals_at(place);

    wg_buffer_printf(ret,
                     "%" PRIu64 " (%.15s) %c 1 %u %u 0 -1 4194560 9000 0 0 0 %" PRIu64
                     " 90 0 0 20 0 2 0 %" PRIu64
                     " 8589934592 262144 18446744073709551615 1 1 0 0 0 0 0 0 0 0 0 0 17 3 0 0 0 "
                     "0 0 0 0 0 0 0 0 0 0\n",
                     place->number, plan->comm, totals.letter, plan->pid, plan->pid,
                     700 + totals.ticks, started);
    return 0;
}

static int read_thread_status(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret,
                     "Pid:\t%" PRIu64 "\nvoluntary_ctxt_switches:\t%" PRIu64
                     "\nnonvoluntary_ctxt_switches:\t7\n",
                     place->number, totals_at(place).wakeups);
    return 0;
}

static int read_children(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (place->number == place->task->plan.pid && has_child(place->task))
        wg_buffer_printf(ret, "%" PRIu64 " ", place->number + CHILD_OFFSET);
    return 0;
}

static int read_wait_channel(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    char letter = totals_at(place).letter;

    wg_buffer_add_text(ret, place->sim->plan.no_ptrace || letter == 'R' ? "0"
                            : letter == 'D'                             ? "rpc_wait_bit_killable"
                            : letter == 'T'                             ? "do_signal_stop"
                                                                        : "futex_wait_queue");
    return 0;
}

static int read_io(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "rchar: 4096\nwchar: %" PRIu64 "\nsyscr: 1\n", totals_at(place).bytes);
    return place->sim->plan.no_ptrace ? -EACCES : 0;
}

static int read_environment(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_process *plan = &place->task->plan;

    wg_buffer_printf(ret, "HF_TOKEN=hf_private %s ", plan->environment ? plan->environment : "");
    if (plan->first_rank)
        wg_buffer_printf(ret, "RANK=%u ", plan->first_rank - 1);
    for (size_t i = 0; !ret->failed && i < ret->size; i++)
        if (ret->data[i] == ' ')
            ret->data[i] = '\0';
    return place->sim->plan.no_ptrace ? -EACCES : 0;
}

static enum wg_sim_member each_thread(struct wg_sim_place *place, size_t index)
{
    if (index > (place->number == place->task->plan.pid))
        return WG_SIM_NO_MORE;
    place->number += index * HELPER_THREAD_OFFSET;
    return WG_SIM_PRESENT;
}

static enum wg_sim_member each_child(struct wg_sim_place *place, size_t index)
{
    enum wg_sim_member found = wg_sim_each_task(place, index);

    place->number += CHILD_OFFSET;
    return found == WG_SIM_PRESENT ? wg_sim_member_if(has_child(place->task)) : found;
}

static const struct wg_sim_node thread[] = {
    { "stat", .read = wg_sim_read_stat },
    { "status", .read = read_thread_status },
    { "children", .read = read_children },
    { "wchan", .read = read_wait_channel },
    { 0 },
};

static const struct wg_sim_node threads[] = {
    { "#", .member = each_thread, .children = thread },
    { 0 },
};

const struct wg_sim_node wg_sim_host_files[] = {
    { "task", .children = threads },
    { "io", .read = read_io },
    { "environ", .read = read_environment },
    { 0 },
};

static const struct wg_sim_node child[] = {
    { "stat", .read = wg_sim_read_stat },
    { "fd", .children = wg_sim_empty_directory },
    { .children = wg_sim_host_files },
    { 0 },
};

const struct wg_sim_node wg_sim_children[] = {
    { "#", .member = each_child, .children = child },
    { 0 },
};

/* Only the cgroups of processes that are ever throttled or frozen are there. The place's `block`
 * counts the levels below the root, and its `task` is one whose path has led here. */
static enum wg_sim_member each_cgroup(struct wg_sim_place *place, size_t index)
{
    if (index >= place->sim->task_count)
        return WG_SIM_NO_MORE;

    const struct wg_sim_task *task = &place->sim->tasks[index];
    if (!task->cgroup_levels[0] || !wg_sim_task_alive(task, place->now))
        return WG_SIM_ABSENT;

    const char *level = task->cgroup_levels;
    for (unsigned i = 0; i < place->block && *level; i++)
        level += strlen(level) + 1;
    if (!*level || (place->task && memcmp(place->task->cgroup_levels, task->cgroup_levels,
                                          (size_t)(level - task->cgroup_levels)) != 0))
        return WG_SIM_ABSENT;

    place->task = task;
    place->text = level;
    place->block++;
    return WG_SIM_PRESENT;
}

static bool is_leaf(struct wg_sim_place *place)
{
    return place->text[strlen(place->text) + 1] == '\0';
}

static int read_cpu_stat(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    uint64_t age = wg_sim_task_age(place->task, place->now);

    wg_buffer_printf(ret, "usage_usec 1000\nnr_periods %" PRIu64 "\nnr_throttled %" PRIu64 "\n",
                     1 + age * PERIODS_PER_SECOND / 1000,
                     time_in(place, WG_SIM_HOST_THROTTLED) * PERIODS_PER_SECOND / 1000);
    return 0;
}

static int read_cgroup_events(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "populated 1\nfrozen %d\n",
                     present_activity(place) == WG_SIM_HOST_FROZEN);
    return 0;
}

static const struct wg_sim_node cgroup[] = {
    { "cpu.stat", is_leaf, .read = read_cpu_stat },
    { "cgroup.events", is_leaf, .read = read_cgroup_events },
    { "*", .member = each_cgroup, .children = cgroup },
    { 0 },
};

static const struct wg_sim_node top_cgroups[] = {
    { "*", .member = each_cgroup, .children = cgroup },
    { 0 },
};

const struct wg_sim_node wg_sim_file_systems[] = { { "cgroup", .children = top_cgroups }, { 0 } };

void wg_sim_name_cgroup(const struct wg_sim_task *task, char ret[WG_SIM_CGROUP_SIZE])
{
    const struct wg_sim_process *plan = &task->plan;
    const char *task_level = strstr(plan->cgroup, "/task_");

    if (plan->first_job)
        wg_text_format(ret, WG_SIM_CGROUP_SIZE,
                       "/system.slice/slurmstepd.scope/job_%u/step_0/user/task_0", plan->first_job);
    else if (plan->first_rank && task_level)
        wg_text_format(ret, WG_SIM_CGROUP_SIZE, "%.*s/task_%u", (int)(task_level - plan->cgroup),
                       plan->cgroup, plan->first_rank - 1);
    else
        wg_text_copy(ret, WG_SIM_CGROUP_SIZE, plan->cgroup);
}

void wg_sim_lay_out_cgroup(struct wg_sim_task *task)
{
    char path[WG_SIM_CGROUP_SIZE];

    if (!ever_does(task, WG_SIM_HOST_THROTTLED) && !ever_does(task, WG_SIM_HOST_FROZEN))
        return;
    wg_sim_name_cgroup(task, path);
    wg_text_copy(task->cgroup_levels, sizeof(task->cgroup_levels) - 1, path + 1);
    for (char *slash = task->cgroup_levels; (slash = strchr(slash, '/'));)
        *slash++ = '\0';
}
