/* The top of the tree: which directories there are, and which devices are in them. */
#include "sim/tree.h"

bool wg_sim_on_6_1(struct wg_sim_place *place)
{
    return wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1;
}

bool wg_sim_from_6_12(struct wg_sim_place *place)
{
    return !wg_sim_on_6_1(place);
}

bool wg_sim_on_7_3(struct wg_sim_place *place)
{
    return wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3;
}

bool wg_sim_is_bound(struct wg_sim_place *place)
{
    wg_sim_renew(place, wg_sim_span_begun(&place->device->plan.life, place->now));
    return wg_sim_device_bound(place->device, place->now);
}

enum wg_sim_member wg_sim_each_device(struct wg_sim_place *place, size_t index)
{
    if (index >= place->sim->device_count)
        return WG_SIM_NO_MORE;

    place->device = &place->sim->devices[index];
    place->text = place->device->pci;
    place->number = place->device->card;
    return wg_sim_member_if(!place->device->plan.hot_plugged || wg_sim_is_bound(place));
}

static enum wg_sim_member each_bound(struct wg_sim_place *place, size_t index, bool amd)
{
    enum wg_sim_member found = wg_sim_each_device(place, index);

    if (found != WG_SIM_PRESENT)
        return found;
    return wg_sim_member_if(wg_sim_is_amd(place->device) == amd && wg_sim_is_bound(place));
}

enum wg_sim_member wg_sim_each_amdgpu(struct wg_sim_place *place, size_t index)
{
    return each_bound(place, index, true);
}

enum wg_sim_member wg_sim_each_gaudi(struct wg_sim_place *place, size_t index)
{
    return each_bound(place, index, false);
}

/* A partitionable GPU has eight pairs of DRM nodes, whatever its mode. */
static enum wg_sim_member each_drm_node(struct wg_sim_place *place, size_t index)
{
    enum wg_sim_member found = wg_sim_each_amdgpu(place, index / WG_MAX_PARTITIONS);

    if (found != WG_SIM_PRESENT)
        return found;
    place->partition = index % WG_MAX_PARTITIONS;
    place->number += place->partition + place->node->detail;
    return wg_sim_member_if(place->partition == 0 || place->device->chip->xcc_mask);
}

int wg_sim_link_to_device(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    for (int level = 0; level < place->node->detail; level++)
        wg_buffer_add_text(ret, "../");
    wg_buffer_printf(ret, "bus/pci/devices/%s", place->device->pci);
    return 0;
}

static bool any_device(const struct wg_sim_place *place, bool amd, bool bound)
{
    for (size_t i = 0; i < place->sim->device_count; i++) {
        const struct wg_sim_device *device = &place->sim->devices[i];

        if (wg_sim_is_amd(device) == amd &&
            (!bound || device->plan.hot_plugged || wg_sim_device_bound(device, place->now)))
            return true;
    }
    return false;
}

/* Unbinding every GPU stands for unloading the module. */
static bool amdgpu_loaded(struct wg_sim_place *place)
{
    return any_device(place, true, true);
}

static bool habanalabs_loaded(struct wg_sim_place *place)
{
    return any_device(place, false, false);
}

static bool debugfs_mounted(struct wg_sim_place *place)
{
    return !place->sim->plan.no_debugfs;
}

static bool is_first_partition(struct wg_sim_place *place)
{
    return place->partition == 0;
}

static int read_sched_policy(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, place->sim->plan.sched_policy);
}

static bool has_isolation_parameter(struct wg_sim_place *place)
{
    return wg_sim_from_6_12(place) && place->sim->plan.dkms != WG_SIM_DKMS_6_3_6;
}

static int read_feature_mask(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "%s\n", place->sim->plan.no_gfxoff ? "0xfff73fff" : "0xfff7bfff");
    return 0;
}

static int read_max_conc_proc(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    unsigned limit = place->sim->plan.hws_max_conc_proc;

    wg_buffer_printf(ret, "%d\n", limit ? (int)limit : -1);
    return 0;
}

static int link_to_dri_directory(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, place->device->pci);
    return 0;
}

static const struct wg_sim_node amdgpu_driver[] = {
    { "*", .member = wg_sim_each_amdgpu, .is_link = true, .read = wg_sim_link_to_device,
      .detail = 4 },
    { "bind" },
    { "unbind" },
    { 0 },
};

static const struct wg_sim_node habanalabs_driver[] = {
    { "*", .member = wg_sim_each_gaudi, .is_link = true, .read = wg_sim_link_to_device,
      .detail = 4 },
    { "bind" },
    { "unbind" },
    { 0 },
};

static const struct wg_sim_node drivers[] = {
    { "amdgpu", amdgpu_loaded, .children = amdgpu_driver },
    { "habanalabs", habanalabs_loaded, .children = habanalabs_driver },
    { 0 },
};

static const struct wg_sim_node devices[] = {
    { "*", .member = wg_sim_each_device, .children = wg_sim_pci_device },
    { 0 },
};

static const struct wg_sim_node pci[] = {
    { "devices", .children = devices },
    { "drivers", .children = drivers },
    { 0 },
};

static const struct wg_sim_node buses[] = { { "pci", .children = pci }, { 0 } };

static const struct wg_sim_node drm_node[] = {
    { "device", is_first_partition, .is_link = true, .read = wg_sim_link_to_device, .detail = 3 },
    { 0 },
};

static const struct wg_sim_node drm_class[] = {
    { "card#", .member = each_drm_node, .children = drm_node },
    { "renderD#", .member = each_drm_node, .children = drm_node, .detail = 128 },
    { 0 },
};

static const struct wg_sim_node classes[] = {
    { "drm", .children = drm_class },
    { "kfd", amdgpu_loaded, .children = wg_sim_kfd_class },
    { .exists = habanalabs_loaded, .children = wg_sim_gaudi_classes },
    { .children = wg_sim_rdma_classes },
    { 0 },
};

static const struct wg_sim_node parameters[] = {
    { "sched_policy", .read = read_sched_policy },
    { "hws_max_conc_proc", .read = read_max_conc_proc },
    { "max_num_of_queues_per_device", .content = "4096\n" },
    { "num_kcq", .content = "-1\n" },
    { "compute_multipipe", .content = "-1\n" },
    { "cwsr_enable", .content = "1\n" },
    { "noretry", .content = "-1\n" },
    { "enforce_isolation", has_isolation_parameter, .content = "0\n" },
    { "ppfeaturemask", .read = read_feature_mask },
    { "runpm", .content = "-1\n" },
    { "mes", wg_sim_on_6_1, .content = "0\n" },
    { "user_queue", wg_sim_on_7_3, .content = "-1\n" },
    { 0 },
};

static const struct wg_sim_node amdgpu_module[] = {
    { "initstate", .content = "live\n" },
    { "parameters", .children = parameters },
    { "version", wg_sim_from_6_12, .content = "simulated\n" },
    { 0 },
};

static const struct wg_sim_node modules[] = {
    { "amdgpu", amdgpu_loaded, .children = amdgpu_module },
    { "habanalabs", habanalabs_loaded, .children = wg_sim_empty_directory },
    { 0 },
};

static const struct wg_sim_node dri_debugfs[] = {
    { "#", wg_sim_on_6_1, wg_sim_each_amdgpu, .children = wg_sim_dri_debugfs },
    { "#", wg_sim_from_6_12, wg_sim_each_amdgpu, .is_link = true, .read = link_to_dri_directory },
    { "*", wg_sim_from_6_12, wg_sim_each_amdgpu, .children = wg_sim_dri_debugfs },
    { 0 },
};

static const struct wg_sim_node debugfs_content[] = {
    { "dri", .children = dri_debugfs },
    { "kfd", amdgpu_loaded, .children = wg_sim_kfd_debugfs },
    { .exists = habanalabs_loaded, .children = wg_sim_gaudi_debugfs },
    { 0 },
};

static const struct wg_sim_node debugfs[] = {
    { .exists = debugfs_mounted, .children = debugfs_content },
    { 0 },
};

static const struct wg_sim_node kernel[] = { { "debug", .children = debugfs }, { 0 } };

static const struct wg_sim_node sys[] = {
    { "bus", .children = buses },
    { "class", .children = classes },
    { "kernel", .children = kernel },
    { "module", .children = modules },
    { "fs", .children = wg_sim_file_systems },
    { 0 },
};

static const struct wg_sim_node dri_nodes[] = {
    { "card#", .member = each_drm_node, .special = &wg_sim_render_node },
    { "renderD#", .member = each_drm_node, .special = &wg_sim_render_node, .detail = 128 },
    { 0 },
};

static const struct wg_sim_node dev[] = {
    { "null" },
    { "kfd", amdgpu_loaded },
    { "dri", amdgpu_loaded, .children = dri_nodes },
    { .exists = habanalabs_loaded, .children = wg_sim_gaudi_nodes },
    { 0 },
};

const struct wg_sim_node wg_sim_root[] = {
    { "sys", .children = sys },
    { "proc", .children = wg_sim_proc },
    { "dev", .children = dev },
    { .children = wg_sim_scheduler_files },
    { 0 },
};
