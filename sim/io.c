/* The simulator's io table and clocks. */
#include <errno.h>
#include <string.h>

#include "sim/tree.h"
#include "wavegauge/sim.h"
#include "wavegauge/text.h"

#define VIRTUAL_WALL_NS (UINT64_C(1800000000) * WG_SECOND)

/* The real machine's handles are passed on with this offset. */
#define FIRST_MACHINE_HANDLE WG_SIM_MAX_HANDLES

struct wg_sim_handle {
    struct wg_sim_trail trail;
    uint64_t inode;
    int gpu;
    struct wg_sim_selection selection;
    struct wg_buffer content;
    bool rendered;
};

static struct wg_sim *sim_of(struct wg_io *io)
{
    return (struct wg_sim *)io;
}

/* Returns NULL for a path of the simulated node. */
static struct wg_io *machine_for(struct wg_io *io, const char *path)
{
    return path[0] == '/' ? sim_of(io)->machine : NULL;
}

uint64_t wg_sim_elapsed_ns(const struct wg_sim *sim)
{
    return sim->clock == WG_SIM_VIRTUAL_TIME ? atomic_load(&sim->virtual_ns)
                                             : wg_clock_ns(CLOCK_MONOTONIC) - sim->start_ns;
}

void wg_sim_advance(struct wg_sim *sim, uint64_t ns)
{
    atomic_fetch_add(&sim->virtual_ns, ns);
}

void wg_sim_seek(struct wg_sim *sim, uint64_t elapsed_ns)
{
    atomic_store(&sim->virtual_ns, elapsed_ns);
}

void wg_sim_spend_cpu(struct wg_sim *sim, uint64_t ns)
{
    atomic_fetch_add(&sim->virtual_cpu_ns, ns);
}

static uint64_t sim_clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    struct wg_sim *sim = sim_of(io);

    if (clock == WG_CLOCK_THREAD_CPU)
        return sim->clock == WG_SIM_VIRTUAL_TIME ? atomic_load(&sim->virtual_cpu_ns)
                                                 : wg_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (clock == WG_CLOCK_WALL && sim->clock == WG_SIM_REAL_TIME)
        return wg_clock_ns(CLOCK_REALTIME);
    return (clock == WG_CLOCK_WALL ? sim->start_wall_ns : sim->start_ns) + wg_sim_elapsed_ns(sim);
}

static int sim_open(struct wg_io *io, const char *path)
{
    struct wg_sim *sim = sim_of(io);
    struct wg_sim_place place;

    if (machine_for(io, path)) {
        int real = sim->machine->ops->open(sim->machine, path);

        return real < 0 ? real : FIRST_MACHINE_HANDLE + real;
    }

    WG_CLEANUP(wg_freep) struct wg_sim_handle *handle = calloc(1, sizeof(*handle));
    if (!handle)
        return -ENOMEM;

    int r = wg_sim_tree_find(sim, path, true, &place, &handle->trail);
    if (r >= 0 && place.node->special && place.node->special->open)
        r = place.node->special->open(&place);
    if (r < 0)
        return r;
    handle->inode = place.inode;
    handle->gpu = place.device ? (int)place.device->index : -1;

    for (unsigned tries = 0; tries < WG_SIM_MAX_HANDLES; tries++) {
        unsigned number = atomic_fetch_add(&sim->next_handle, 1) % WG_SIM_MAX_HANDLES;
        struct wg_sim_handle *none = NULL;

        if (atomic_compare_exchange_strong(&sim->handles[number], &none, handle)) {
            handle = NULL;
            return (int)number;
        }
    }
    return -EMFILE;
}

static void sim_close(struct wg_io *io, int number)
{
    struct wg_io *machine = sim_of(io)->machine;

    if (machine && number >= FIRST_MACHINE_HANDLE)
        machine->ops->close(machine, number - FIRST_MACHINE_HANDLE);
    if (number < 0 || number >= WG_SIM_MAX_HANDLES)
        return;

    struct wg_sim_handle *handle = atomic_exchange(&sim_of(io)->handles[number], NULL);
    if (handle)
        wg_buffer_free(&handle->content);
    free(handle);
}

size_t wg_sim_open_handles(const struct wg_sim *sim)
{
    size_t count = 0;

    for (size_t i = 0; i < WG_SIM_MAX_HANDLES; i++)
        count += atomic_load(&sim->handles[i]) != NULL;
    return count;
}

int wg_sim_gpu_of_handle(const struct wg_sim *sim, int handle)
{
    return atomic_load(&sim->handles[handle])->gpu;
}

static int revisit(struct wg_io *io, int number, struct wg_sim_handle **ret_handle,
                   struct wg_sim_place *ret_place)
{
    struct wg_sim *sim = sim_of(io);
    struct wg_sim_handle *handle =
        number >= 0 && number < WG_SIM_MAX_HANDLES ? atomic_load(&sim->handles[number]) : NULL;

    if (!handle)
        return -EBADF;
    if (!wg_sim_tree_retrace(sim, &handle->trail, ret_place) || ret_place->inode != handle->inode)
        return -ENODEV;
    *ret_handle = handle;
    return 0;
}

static ssize_t sim_pread(struct wg_io *io, int number, void *ret, size_t size, uint64_t offset)
{
    struct wg_io *machine = sim_of(io)->machine;
    struct wg_sim_handle *handle;
    struct wg_sim_place place;

    if (machine && number >= FIRST_MACHINE_HANDLE)
        return machine->ops->pread(machine, number - FIRST_MACHINE_HANDLE, ret, size, offset);

    int r = revisit(io, number, &handle, &place);
    if (r < 0)
        return r;

    const struct wg_sim_special *special = place.node->special;
    if (special)
        return special->pread ? special->pread(&place, &handle->selection, ret, size, offset)
                              : -EINVAL;

    if (offset == 0 || !handle->rendered) {
        r = wg_sim_tree_read(&place, &handle->content);
        handle->rendered = r >= 0;
        if (r < 0)
            return r;
    }
    if (offset >= handle->content.size)
        return 0;

    size = WG_MIN(size, handle->content.size - offset);
    memcpy(ret, handle->content.data + offset, size);
    return (ssize_t)size;
}

static int sim_ioctl(struct wg_io *io, int number, unsigned long request, void *argument)
{
    struct wg_sim_handle *handle;
    struct wg_sim_place place;

    int r = revisit(io, number, &handle, &place);
    if (r < 0)
        return r;

    const struct wg_sim_special *special = place.node->special;
    return special && special->ioctl
               ? special->ioctl(&place, &handle->selection.banks, request, argument)
               : -ENOTTY;
}

static int sim_drm_query(struct wg_io *io, int number, const struct wg_io_drm_query *query,
                         void *ret, size_t size)
{
    struct wg_sim_handle *handle;
    struct wg_sim_place place;

    int r = revisit(io, number, &handle, &place);
    if (r < 0)
        return r;

    const struct wg_sim_special *special = place.node->special;
    return special && special->drm_query ? special->drm_query(&place, query, ret, size) : -ENOTTY;
}

static int sim_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct wg_io *machine = machine_for(io, path);
    struct wg_sim_place place;

    if (machine)
        return machine->ops->list(machine, path, visit, context);

    int r = wg_sim_tree_find(sim_of(io), path, true, &place, NULL);
    return r < 0 ? r : wg_sim_tree_list(&place, visit, context);
}

static int sim_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    struct wg_io *machine = machine_for(io, path);
    struct wg_sim_place place;

    if (machine)
        return machine->ops->stat(machine, path, ret);

    int r = wg_sim_tree_find(sim_of(io), path, true, &place, NULL);
    if (r < 0)
        return r;

    /* sysfs calls every attribute a page long. */
    *ret = (struct wg_io_stat){ .size = place.node->children ? 0 : 4096, .inode = place.inode };
    ret->others_may_write = place.allocation && place.allocation->others_may_write;
    if (place.node->special == &wg_sim_register_file)
        ret->size = wg_sim_device_register_bytes(place.device);
    return 0;
}

static int sim_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer target = { 0 };
    struct wg_sim_place place;

    int r = wg_sim_tree_find(sim_of(io), path, false, &place, NULL);
    if (r >= 0)
        r = place.node->is_link ? wg_sim_tree_read(&place, &target) : -EINVAL;
    if (r < 0)
        return r;
    return wg_span_copy(wg_buffer_span(&target), ret, size) ? 0 : -ENAMETOOLONG;
}

static int sim_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    return wg_sim_next_log_line(sim_of(io), ret);
}

static int sim_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    static const char *const accounts[] = { "research", "vision", "speech", "serving", "ops" };

    (void)io;
    if (uid != 0 && (uid < 1000 || uid - 1000 >= WG_ARRAY_LEN(accounts)))
        return -ENOENT;
    wg_text_copy(ret, size, uid == 0 ? "root" : accounts[uid - 1000]);
    return 0;
}

static int sim_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                           char *ret, size_t size)
{
    (void)io;
    (void)revision;
    for (enum wg_sim_chip chip = WG_SIM_NO_CHIP + 1; chip < WG_SIM_CHIP_COUNT; chip++) {
        const struct wg_sim_chip_facts *facts = wg_sim_chip_facts(chip);

        if (facts->device_id == device && vendor == (facts->layout ? 0x1002 : 0x1da3)) {
            wg_text_copy(ret, size, facts->product);
            return 0;
        }
    }
    return -ENOENT;
}

static void sim_free(struct wg_io *io)
{
    for (int number = 0; number < WG_SIM_MAX_HANDLES; number++)
        if (atomic_load(&sim_of(io)->handles[number]))
            sim_close(io, number);
    wg_sim_world_release(sim_of(io));
    wg_io_free(sim_of(io)->machine);
    free(io);
}

static const struct wg_io_ops sim_ops = {
    .backend = "simulated",
    .open = sim_open,
    .close = sim_close,
    .pread = sim_pread,
    .ioctl = sim_ioctl,
    .drm_query = sim_drm_query,
    .list = sim_list,
    .stat = sim_stat,
    .readlink = sim_readlink,
    .next_log_line = sim_next_log_line,
    .user_name = sim_user_name,
    .device_name = sim_device_name,
    .clock_ns = sim_clock_ns,
    .free = sim_free,
};

int wg_sim_new(const struct wg_sim_scenario *scenario, enum wg_sim_clock clock, struct wg_sim **ret)
{
    struct wg_sim *sim = calloc(1, sizeof(*sim));
    if (!sim)
        return -ENOMEM;

    int r = wg_sim_world_build(sim, scenario);
    if (r < 0) {
        sim_free(&sim->io);
        return r;
    }

    bool real = clock == WG_SIM_REAL_TIME;
    sim->io.ops = &sim_ops;
    sim->clock = clock;
    sim->start_ns = real ? wg_clock_ns(CLOCK_MONOTONIC) : WG_SIM_BOOT_MS * WG_MILLISECOND;
    sim->start_wall_ns = real ? wg_clock_ns(CLOCK_REALTIME) : VIRTUAL_WALL_NS;
    *ret = sim;
    return 0;
}

struct wg_io *wg_sim_io(struct wg_sim *sim)
{
    return &sim->io;
}

int wg_sim_open(const char *scenario, struct wg_io *machine, struct wg_io **ret)
{
    const struct wg_sim_scenario *found = wg_sim_scenario_find(scenario);
    struct wg_sim *sim;

    int r = found ? wg_sim_new(found, WG_SIM_REAL_TIME, &sim) : -ENOENT;
    if (r < 0) {
        wg_io_free(machine);
        return r;
    }
    sim->machine = machine;
    *ret = &sim->io;
    return 0;
}
