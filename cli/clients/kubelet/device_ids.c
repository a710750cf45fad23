#include "cli/clients/kubelet/device_ids.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define PCI_DEVICES "sys/bus/pci/devices"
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
