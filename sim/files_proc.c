/* Serves proc: who each process is, and its descriptors. */
#include <inttypes.h>

#include "sim/tree.h"

#define KFD_DESCRIPTOR 3
#define FIRST_WORK_DESCRIPTOR 4
#define COMM_LENGTH 15

enum wg_sim_member wg_sim_each_task(struct wg_sim_place *place, size_t index)
{
    if (index >= place->sim->task_count)
        return WG_SIM_NO_MORE;

    place->task = &place->sim->tasks[index];
    place->number = place->task->plan.pid;
    place->inode += wg_sim_span_begun(&place->task->plan.life, place->now) << 48;
    return wg_sim_member_if(wg_sim_task_alive(place->task, place->now));
}

static bool is_visible(struct wg_sim_place *place)
{
    return !place->task->plan.hidden;
}

static int read_comm(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "%.*s\n", COMM_LENGTH, place->task->plan.comm);
    return 0;
}

static int read_status(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_process *plan = &place->task->plan;

    wg_buffer_add_text(ret, "Name:\t");
    for (size_t i = 0; i < COMM_LENGTH && plan->comm[i]; i++) {
        if (plan->comm[i] == '\n' || plan->comm[i] == '\\')
            wg_buffer_add_text(ret, plan->comm[i] == '\n' ? "\\n" : "\\\\");
        else
            wg_buffer_add(ret, &plan->comm[i], 1);
    }
    wg_buffer_printf(ret,
                     "\nUmask:\t0022\nState:\tS (sleeping)\nTgid:\t%u\nNgid:\t0\nPid:\t%u\n"
                     "PPid:\t1\nTracerPid:\t0\nUid:\t%u\t%u\t%u\t%u\nGid:\t100\t100\t100\t100\n",
                     plan->pid, plan->pid, plan->uid, plan->uid, plan->uid, plan->uid);
    return 0;
}

static int read_cgroup(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    char path[WG_SIM_CGROUP_SIZE];

    wg_sim_name_cgroup(place->task, path);
    wg_buffer_printf(ret, "0::%s\n", path);
    return 0;
}

static struct wg_sim_holding holding_at(const struct wg_sim_place *place)
{
    const struct wg_sim_work *work = place->work;

    return wg_sim_task_holding(place->sim, place->task, work->context, work->gpu, work->partition,
                               place->now);
}

/* A process has the three standard descriptors, /dev/kfd, and a device node for each client or KFD
 * partition. */
static enum wg_sim_member each_descriptor(struct wg_sim_place *place, size_t index)
{
    const struct wg_sim_task *task = place->task;

    place->number = index;
    if (index < FIRST_WORK_DESCRIPTOR)
        return wg_sim_member_if(index != KFD_DESCRIPTOR || task->contexts > 0);
    if (index - FIRST_WORK_DESCRIPTOR >= task->work_count)
        return WG_SIM_NO_MORE;

    place->work = &task->plan.work[index - FIRST_WORK_DESCRIPTOR];
    place->device = &place->sim->devices[place->work->gpu];
    if (wg_sim_is_drm_client(place->work->kind) || !wg_sim_is_amd(place->device))
        return wg_sim_member_if(wg_sim_work_alive(place->sim, task, place->work, place->now));
    return wg_sim_member_if(holding_at(place).first == place->work &&
                            place->work->partition <
                                wg_sim_device_nodes(place->device, place->now));
}

static int link_descriptor(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (!place->work)
        wg_buffer_add_text(ret, place->number == KFD_DESCRIPTOR ? "/dev/kfd" : "/dev/null");
    else if (wg_sim_is_amd(place->device))
        wg_buffer_printf(ret, "/dev/dri/renderD%u",
                         128 + place->device->card + place->work->partition);
    else
        wg_buffer_printf(ret, "/dev/%s%u",
                         wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1 ? "hl" : "accel/accel",
                         place->device->card);
    return 0;
}

static void print_scaled(struct wg_buffer *ret, const char *key, uint64_t kib)
{
    if (kib == 0)
        wg_buffer_printf(ret, "%s:\t0\n", key);
    else if (kib % 1024 == 0)
        wg_buffer_printf(ret, "%s:\t%" PRIu64 " MiB\n", key, kib / 1024);
    else
        wg_buffer_printf(ret, "%s:\t%" PRIu64 " KiB\n", key, kib);
}

static void print_memory(enum wg_sim_kernel kernel, uint64_t kib, struct wg_buffer *ret)
{
    if (kernel == WG_SIM_LINUX_7_3) {
        print_scaled(ret, "drm-total-gtt", 2048);
        print_scaled(ret, "drm-resident-gtt", 2048);
        print_scaled(ret, "drm-total-vram", kib);
        print_scaled(ret, "drm-shared-vram", 0);
        print_scaled(ret, "drm-resident-vram", kib);
        print_scaled(ret, "drm-purgeable-vram", 0);
    }
    wg_buffer_printf(ret,
                     "drm-memory-vram:\t%" PRIu64 " KiB\ndrm-memory-gtt: \t2048 KiB\n"
                     "drm-memory-cpu: \t0 KiB\n",
                     kib);
    if (kernel != WG_SIM_LINUX_6_1)
        wg_buffer_printf(ret, "amd-evicted-vram:\t0 KiB\namd-requested-vram:\t%" PRIu64 " KiB\n",
                         kib);
}

static int read_fdinfo(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_task *task = place->task;
    const struct wg_sim_work *work = place->work;

    wg_buffer_add_text(ret, "pos:\t0\nflags:\t02100002\nmnt_id:\t24\nino:\t614\n");
    if (!work || !wg_sim_is_amd(place->device))
        return 0;

    uint64_t age = wg_sim_task_age(task, place->now);
    uint64_t lives = wg_sim_span_begun(&task->plan.life, place->now) - 1;
    uint64_t client = 1 + (lives * place->sim->task_count + task->index) * WG_SIM_MAX_WORK +
                      (work - task->plan.work);
    uint32_t pasid = wg_sim_task_pasid(place->sim, task, work, place->now);
    bool drm_only = wg_sim_is_drm_client(work->kind);

    if (place->sim->plan.dkms == WG_SIM_DKMS_6_12_12)
        wg_buffer_printf(ret, "drm-driver:\tamdgpu\ndrm-pdev:\t%s\npasid:\t%u\n",
                         place->device->pci, pasid);
    else if (wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1)
        wg_buffer_printf(
            ret, "pasid:\t%u\ndrm-driver:\tamdgpu\ndrm-pdev:\t%s\ndrm-client-id:\t%" PRIu64 "\n",
            pasid, place->device->pci, client);
    else
        wg_buffer_printf(
            ret, "drm-driver:\tamdgpu\ndrm-client-id:\t%" PRIu64 "\ndrm-pdev:\t%s\npasid:\t%u\n",
            client, place->device->pci, pasid);
    print_memory(wg_sim_kernel_at(place),
                 (drm_only ? work->vram_bytes : holding_at(place).vram_bytes) / 1024, ret);

    uint64_t busy_ns = (uint64_t)(work->load * 1e6 * (double)wg_sim_span_total(&work->life, age));
    if (drm_only && busy_ns > 0)
        wg_buffer_printf(ret, "drm-engine-%s:\t%" PRIu64 " ns\n",
                         work->kind == WG_SIM_GRAPHICS ? "gfx" : "dec", busy_ns);
    return 0;
}

static int read_release(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "%s\n", wg_sim_kernel_release(wg_sim_kernel_at(place)));
    return 0;
}

static int read_boot_id(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "%08x-0000-4000-8000-000000000000\n", place->sim->plan.boot);
    return 0;
}

static int read_numa_balancing(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, place->sim->plan.numa_balancing);
}

static const struct wg_sim_node descriptors[] = {
    { "#", .member = each_descriptor, .is_link = true, .read = link_descriptor },
    { 0 },
};

static const struct wg_sim_node descriptor_information[] = {
    { "#", .member = each_descriptor, .read = read_fdinfo },
    { 0 },
};

static const struct wg_sim_node process[] = {
    { "stat", .read = wg_sim_read_stat },
    { "statm", .content = "2097152 262144 9000 700 0 400000 0\n" },
    { "status", .read = read_status },
    { "comm", .read = read_comm },
    { "cgroup", .read = read_cgroup },
    { "maps", .read = wg_sim_read_maps },
    { "pagemap", .special = &wg_sim_pagemap_file },
    { "mem", .special = &wg_sim_mem_file },
    { "fd", .children = descriptors },
    { "fdinfo", .children = descriptor_information },
    { .children = wg_sim_host_files },
    { 0 },
};

static const struct wg_sim_node random_ids[] = { { "boot_id", .read = read_boot_id }, { 0 } };
static const struct wg_sim_node kernel[] = {
    { "numa_balancing", .read = read_numa_balancing },
    { "osrelease", .read = read_release },
    { "random", .children = random_ids },
    { 0 },
};
static const struct wg_sim_node settings[] = { { "kernel", .children = kernel }, { 0 } };

const struct wg_sim_node wg_sim_proc[] = {
    { "#", is_visible, wg_sim_each_task, .children = process },
    { "sys", .children = settings },
    { .children = wg_sim_children },
    { 0 },
};
