/* What the kubelet and a job's prolog leave on the node. */
#include "sim/tree.h"

#include <string.h>

enum {
    POD,
    CONTAINER
};

static const char *log_name(const struct wg_sim_place *place, size_t index)
{
    const struct wg_sim_process *plan = &place->sim->tasks[index].plan;

    return place->node->detail == POD ? plan->pod : plan->container;
}

static enum wg_sim_member each_log(struct wg_sim_place *place, size_t index)
{
    if (index >= place->sim->task_count)
        return WG_SIM_NO_MORE;

    place->text = log_name(place, index);
    for (size_t i = 0; place->text && i < index; i++) {
        const char *earlier = log_name(place, i);

        if (earlier && strcmp(earlier, place->text) == 0)
            return WG_SIM_ABSENT;
    }
    return wg_sim_member_if(place->text != NULL);
}

static bool has_allocations(struct wg_sim_place *place)
{
    return place->sim->plan.allocation_count > 0;
}

static enum wg_sim_member each_allocation(struct wg_sim_place *place, size_t index)
{
    if (index >= place->sim->plan.allocation_count)
        return WG_SIM_NO_MORE;

    place->allocation = &place->sim->plan.allocations[index];
    place->text = place->allocation->name;

    struct wg_sim_span life = place->allocation->life;
    if (life.for_ms == 0)
        life.for_ms = WG_SIM_FOR_EVER;
    wg_sim_renew(place, index);
    return wg_sim_member_if(wg_sim_span_active(&life, place->now));
}

static int read_allocation(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, place->allocation->text);
    return 0;
}

static const struct wg_sim_node pods[] = {
    { "*", .member = each_log, .children = wg_sim_empty_directory, .detail = POD },
    { 0 },
};

static const struct wg_sim_node containers[] = {
    { "*", .member = each_log, .detail = CONTAINER },
    { 0 },
};

static const struct wg_sim_node logs[] = {
    { "pods", .children = pods },
    { "containers", .children = containers },
    { 0 },
};

static const struct wg_sim_node allocations[] = {
    { "*", .member = each_allocation, .read = read_allocation },
    { 0 },
};

static const struct wg_sim_node var[] = { { "log", .children = logs }, { 0 } };
static const struct wg_sim_node ours[] = { { "allocations", .children = allocations }, { 0 } };
static const struct wg_sim_node run[] = { { "wavegauge", .children = ours }, { 0 } };

const struct wg_sim_node wg_sim_scheduler_files[] = {
    { "var", .children = var },
    { "run", has_allocations, .children = run },
    { 0 },
};
