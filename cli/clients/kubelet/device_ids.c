#include "cli/clients/kubelet/device_ids.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define PCI_DEVICES "sys/bus/pci/devices"
#define BOUND_GPUS "sys/bus/pci/drivers/amdgpu"
#define PLATFORM_DEVICES "sys/devices/platform"

bool wg_is_gpu_resource(const char *resource)
{
    struct wg_span name = wg_span_of(resource);

    return wg_span_skip(&name, "amd.com/") &&
           (wg_span_equals(name, "gpu") || wg_span_skip_past(&name, "_nps"));
}

/* Takes a name that is `prefix` and the node's minor. */
static bool name_render_node(const char *name, const char *prefix, struct wg_render_node *ret)
{
    uint32_t minor;

    return wg_parse_numbered_name(name, prefix, &minor) &&
           wg_text_format(ret->name, sizeof(ret->name), "renderD%u", minor);
}

static bool is_partition_id(const char *id)
{
    struct wg_span rest = wg_span_of(id);

    return wg_span_skip(&rest, "amdgpu_xcp");
}

bool wg_render_node_of_plugin_id(const char *root, const char *id, struct wg_render_node *ret)
{
    const char *parent = is_partition_id(id) ? PLATFORM_DEVICES : PCI_DEVICES;
    char path[PATH_MAX];
    bool found = false;

    if (id[0] == '.' || strchr(id, '/') ||
        !wg_text_format(path, sizeof(path), "%s/%s/%s/drm", root, parent, id))
        return false;

    DIR *directory = opendir(path);
    if (!directory)
        return false;
    for (const struct dirent *entry; !found && (entry = readdir(directory));)
        found = name_render_node(entry->d_name, "renderD", ret);
    closedir(directory);
    return found;
}

bool wg_render_node_of_dra_name(const char *name, struct wg_render_node *ret)
{
    struct wg_span rest = wg_span_of(name);
    uint64_t card;

    return wg_span_skip(&rest, "gpu-") && wg_span_take_u64(&rest, &card) == 0 &&
           name_render_node(rest.data, "-", ret);
}

/* The DRA driver counts amdgpu's devices in the order of their addresses. */
static bool find_nth_gpu(const char *root, uint64_t index, struct wg_render_node *ret)
{
    char pattern[PATH_MAX];
    glob_t gpus;

    wg_text_format(pattern, sizeof(pattern), "%s/" BOUND_GPUS "/*:*", root);
    bool found = glob(pattern, 0, NULL, &gpus) == 0 && index < gpus.gl_pathc &&
                 wg_render_node_of_plugin_id(root, strrchr(gpus.gl_pathv[index], '/') + 1, ret);
    globfree(&gpus);
    return found;
}

/* amdgpu makes the nodes of a GPU's further partitions right after the GPU's own. */
static bool step_to_partition(const char *root, uint32_t slot, struct wg_render_node *node)
{
    json_auto_t *partitions = slot > 0 ? wg_partition_ids_by_render_node(root) : NULL;
    uint32_t minor = 0;

    wg_parse_numbered_name(node->name, "renderD", &minor);
    for (uint32_t i = 1; i <= slot; i++) {
        wg_text_format(node->name, sizeof(node->name), "renderD%u", minor + i);
        if (!json_object_get(partitions, node->name))
            return false;
    }
    return true;
}

bool wg_render_node_of_dra_share(const char *root, const char *name, const char *cdi_name,
                                 struct wg_render_node *ret)
{
    struct wg_span rest = wg_span_of(name);
    const char *last = strrchr(cdi_name, '-');
    struct wg_render_node node;
    uint32_t slot = 0;
    uint64_t index;

    if (!wg_span_skip(&rest, "gpu-") || wg_span_take_u64(&rest, &index) < 0 ||
        fnmatch("-?px-nps[0-9]", rest.data, 0) != 0)
        return false;
    if (!wg_span_skip(&rest, "-spx") && !(last && wg_parse_numbered_name(last, "-slot", &slot)))
        return false;
    if (!find_nth_gpu(root, index, &node) || !step_to_partition(root, slot, &node))
        return false;
    *ret = node;
    return true;
}

json_t *wg_partition_ids_by_render_node(const char *root)
{
    json_t *ids = json_object();
    char path[PATH_MAX];

    wg_text_format(path, sizeof(path), "%s/" PLATFORM_DEVICES, root);
    DIR *directory = opendir(path);
    if (!directory)
        return ids;

    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct wg_render_node node;

        if (is_partition_id(entry->d_name) &&
            wg_render_node_of_plugin_id(root, entry->d_name, &node))
            json_object_set_new(ids, node.name, json_string(entry->d_name));
    }
    closedir(directory);
    return ids;
}
