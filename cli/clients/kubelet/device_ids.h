/* From the names that AMD's device plugin and DRA driver give to devices, to render nodes. Only
 * directories of sysfs are listed, which touches no GPU. */
#pragma once

#include <jansson.h>

#include "wavegauge/base.h"

#define WG_DRA_DRIVER "gpu.amd.com"

struct wg_render_node {
    char name[24];
};

/* amd.com/gpu, or a kind of partition such as amd.com/cpx_nps4. AMD's network cards and the GPUs
 * that are passed to virtual machines have other names there. */
bool wg_is_gpu_resource(const char *resource);

/* A PCI address is the GPU's first partition, which is all of it only if it has no others. Those
 * are amdgpu_xcp_N. */
bool wg_render_node_of_plugin_id(const char *root, const char *id, struct wg_render_node *ret);

/* gpu-CARD-RENDER. */
bool wg_render_node_of_dra_name(const char *name, struct wg_render_node *ret);

/* An object that gives the plugin's amdgpu_xcp_N for each render node that has one. */
json_t *wg_partition_ids_by_render_node(const char *root);
