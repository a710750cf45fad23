#include "tests/incidents/scenario_json.h"

#include <err.h>
#include <string.h>

#include "tests/support/numbers.h"

enum kind {
    FLAG,
    INTEGER,
    REAL,
    TEXT,
    SPAN,
    OBJECTS
};

struct field {
    const char *key;
    enum kind kind;
    size_t offset, size;
    const struct field *inner; /* These three describe an array's items. */
    size_t item_size;
};

#define MEMBER(name) ((OWNER *)NULL)->name

/* clang-format off */
#define FIELD(name)                                                                                \
    { #name, _Generic(MEMBER(name), bool: FLAG, double: REAL, const char *: TEXT,                  \
                      struct wg_sim_span: SPAN, default: INTEGER),                                 \
      offsetof(OWNER, name), sizeof(__typeof__(MEMBER(name))) }
#define ARRAY(name, fields)                                                                        \
    { #name, OBJECTS, offsetof(OWNER, name), sizeof(MEMBER(name)), fields, sizeof(MEMBER(name)[0]) }

#define OWNER struct wg_sim_gpu_phase
static const struct field gpu_phase[] = { FIELD(span), FIELD(busy), FIELD(spinning), { 0 } };
#undef OWNER

#define OWNER struct wg_sim_gpu
static const struct field gpu[] = {
    FIELD(chip), FIELD(life), FIELD(hot_plugged), FIELD(reset), FIELD(virtual_function),
    FIELD(whole_gpu), FIELD(no_register_file), FIELD(busy), FIELD(spinning), FIELD(throttled),
    FIELD(ailment), FIELD(ailing), ARRAY(phases, gpu_phase), { 0 },
};
#undef OWNER

#define OWNER struct wg_sim_work_phase
static const struct field work_phase[] = {
    FIELD(span), FIELD(load), FIELD(backlog_packets), FIELD(packets_per_second), { 0 },
};
#undef OWNER

#define OWNER struct wg_sim_work
static const struct field work[] = {
    FIELD(kind), FIELD(gpu), FIELD(queues), FIELD(life), FIELD(vram_bytes), FIELD(load),
    FIELD(swing), FIELD(backlog_packets), FIELD(packets_per_second), ARRAY(phases, work_phase),
    { 0 },
};
#undef OWNER

#define OWNER struct wg_sim_host_phase
static const struct field host_phase[] = { FIELD(what), FIELD(span), { 0 } };
#undef OWNER

#define OWNER struct wg_sim_rdma_port
static const struct field rdma_port[] = { FIELD(device), FIELD(down), FIELD(uncabled), { 0 } };
#undef OWNER

#define OWNER struct wg_sim_process
static const struct field process[] = {
    FIELD(pid), FIELD(uid), FIELD(cgroup), FIELD(pod), FIELD(life), FIELD(evicted), FIELD(copies),
    FIELD(first_rank), FIELD(oom_killed), ARRAY(host, host_phase), ARRAY(work, work), { 0 },
};
#undef OWNER

#define OWNER struct wg_sim_allocation
static const struct field allocation[] = { FIELD(name), FIELD(text), FIELD(life), { 0 } };
#undef OWNER

#define OWNER struct wg_sim_event
static const struct field event[] = {
    FIELD(message), FIELD(gpu), FIELD(pid), FIELD(at_ms), FIELD(every_ms), FIELD(text), { 0 },
};
#undef OWNER

#define OWNER struct wg_sim_scenario
static const struct field scenario[] = {
    FIELD(kernel), FIELD(read_pointer), FIELD(no_debugfs), ARRAY(gpus, gpu), ARRAY(events, event),
    FIELD(no_ptrace), FIELD(numa_balancing), ARRAY(rdma_ports, rdma_port), { 0 },
};
#undef OWNER

#define OWNER struct wg_planned_node
static const struct field node[] = {
    { "scenario", OBJECTS, offsetof(OWNER, scenario), sizeof(MEMBER(scenario)), scenario,
      sizeof(MEMBER(scenario)) },
    ARRAY(processes, process), ARRAY(allocations, allocation), { 0 },
};
#undef OWNER
/* clang-format on */

static uint64_t integer_at(const json_t *array, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(array, index));
}

/* The depth is that of the tables above. NOLINTNEXTLINE(misc-no-recursion) */
static void read_object(json_t *object, const struct field *fields, char *ret)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const struct field *field = fields;
        json_t *value = json_object_iter_value(at);
        uint64_t integer = (uint64_t)json_integer_value(value);

        while (field->key && strcmp(field->key, json_object_iter_key(at)) != 0)
            field++;
        if (!field->key || json_array_size(value) * field->item_size > field->size)
            errx(EXIT_FAILURE, "%s is unknown or too long", json_object_iter_key(at));

        void *place = ret + field->offset;
        if (field->kind == FLAG)
            *(bool *)place = json_is_true(value);
        else if (field->kind == INTEGER && field->size == sizeof(uint64_t))
            *(uint64_t *)place = integer;
        else if (field->kind == INTEGER)
            *(uint32_t *)place = (uint32_t)integer;
        else if (field->kind == REAL)
            *(double *)place = wg_number_or_nan(value);
        else if (field->kind == TEXT)
            *(const char **)place = json_string_value(value);
        else if (field->kind == SPAN)
            *(struct wg_sim_span *)place =
                (struct wg_sim_span){ integer_at(value, 0), integer_at(value, 1),
                                      integer_at(value, 2) };
        else if (json_is_object(value))
            read_object(value, field->inner, place);
        else
            for (size_t i = 0; i < json_array_size(value); i++)
                read_object(json_array_get(value, i), field->inner,
                            (char *)place + i * field->item_size);
    }
}

void wg_read_planned_node(json_t *json, struct wg_planned_node *ret)
{
    read_object(json, node, (char *)ret);
    ret->scenario.processes = ret->processes;
    ret->scenario.process_count = json_array_size(json_object_get(json, "processes"));
    ret->scenario.allocations = ret->allocations;
    ret->scenario.allocation_count = json_array_size(json_object_get(json, "allocations"));
}
