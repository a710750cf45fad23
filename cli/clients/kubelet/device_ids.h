/* Translates the device names of AMD's device plugin and DRA driver to render nodes. It only lists
 * directories of sysfs, which touches no GPU. */
#pragma once

#include <jansson.h>

#include "wavegauge/base.h"

#define WG_DRA_DRIVER "gpu.amd.com"

struct wg_render_node {
    char name[24];
};

/* Accepts amd.com/gpu, and kinds of partition such as amd.com/cpx_nps4. AMD's network cards, and
 * GPUs that are passed to virtual machines, have other names. */
bool wg_is_gpu_resource(const char *resource);

/* The plugin names a GPU's first partition by the PCI address, and the others amdgpu_xcp_N. */
bool wg_render_node_of_plugin_id(const char *root, const char *id, struct wg_render_node *ret);

/* The DRA driver's names have the form gpu-CARD-RENDER. */
bool wg_render_node_of_dra_name(const char *name, struct wg_render_node *ret);

/* A DRA driver that partitions GPUs on demand names them gpu-INDEX-COMPUTE-MEMORY, and only the
 * name of a share's CDI device says which partition it got. That may be empty for a whole GPU. */
bool wg_render_node_of_dra_share(const char *root, const char *name, const char *cdi_name,
                                 struct wg_render_node *ret);

/* Returns a new object with the plugin's amdgpu_xcp_N for each render node that has one. */
json_t *wg_partition_ids_by_render_node(const char *root);
