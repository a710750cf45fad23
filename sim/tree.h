/* The simulated file tree: constant tables of nodes, walked for each look-up. For sim/ only. */
#pragma once

#include "sim/world.h"
#include "wavegauge/buffer.h"

#define WG_SIM_MAX_DEPTH 20

struct wg_sim_node;

/* What a path has named so far. Each node on the way may add to it. */
struct wg_sim_place {
    struct wg_sim *sim;
    uint64_t now;
    const struct wg_sim_node *node;
    uint64_t inode;

    uint64_t number;  /* stands for the '#' in a node's name */
    const char *text; /* stands for its '*' */

    struct wg_sim_device *device;
    unsigned partition;
    unsigned block; /* of ip_discovery; or an RDMA port, or a cgroup's depth */
    const struct wg_sim_task *task;
    unsigned context;
    const struct wg_sim_work *work;
    const struct wg_sim_queue *queue;
    const struct wg_sim_allocation *allocation;
};

enum wg_sim_member {
    WG_SIM_ABSENT,
    WG_SIM_PRESENT,
    WG_SIM_NO_MORE,
};

/* How a read meets a GPU that sleeps or resets. */
enum wg_sim_access {
    WG_SIM_FROM_MEMORY,
    WG_SIM_FROM_FIRMWARE,
    WG_SIM_FROM_PCI,
};

/* The banks that an open amdgpu_regs2 has selected: the argument of its ioctl. */
struct wg_sim_banks {
    uint32_t use_srbm, use_grbm, pg_lock;
    uint32_t se, sh, instance;
    uint32_t me, pipe, queue, vmid;
    uint32_t xcc;
};

/* What an open amdgpu_regs2 remembers. A burst of reads asks for one schedule many times over. */
struct wg_sim_selection {
    struct wg_sim_banks banks;
    struct wg_sim_schedule schedule;
    unsigned partition;
    uint64_t at;
    bool scheduled;
};

/* For a file that is more than text. Each call is optional. */
struct wg_sim_special {
    int (*open)(const struct wg_sim_place *place);
    ssize_t (*pread)(const struct wg_sim_place *place, struct wg_sim_selection *selection,
                     void *ret, size_t size, uint64_t offset);
    int (*ioctl)(const struct wg_sim_place *place, struct wg_sim_banks *banks,
                 unsigned long request, void *argument);
    int (*drm_query)(const struct wg_sim_place *place, const struct wg_io_drm_query *query,
                     void *ret, size_t size);
};

/* A table of nodes ends with an empty one. A node with children but no name stands for its
 * children, under its condition. */
struct wg_sim_node {
    const char *name;
    bool (*exists)(struct wg_sim_place *place);
    enum wg_sim_member (*member)(struct wg_sim_place *place, size_t index); /* makes it a family */

    const struct wg_sim_node *children;
    int (*read)(const struct wg_sim_place *place, struct wg_buffer *ret);
    const char *content; /* instead of `read` */
    const struct wg_sim_special *special;
    bool is_link; /* its content is the target */
    enum wg_sim_access access;
    int detail; /* for `read` and `exists` */
};

/* The way to a node, by which an open file finds it again without comparing names. */
struct wg_sim_trail {
    struct {
        const struct wg_sim_node *node;
        size_t index;
    } steps[WG_SIM_MAX_DEPTH];
    size_t length;
};

int wg_sim_tree_find(struct wg_sim *sim, const char *path, bool follow_last,
                     struct wg_sim_place *ret, struct wg_sim_trail *ret_trail);
bool wg_sim_tree_retrace(struct wg_sim *sim, const struct wg_sim_trail *trail,
                         struct wg_sim_place *ret);
int wg_sim_tree_list(const struct wg_sim_place *place, wg_io_visit visit, void *context);

/* Replaces the buffer's content with the file's, or the link's target. */
int wg_sim_tree_read(const struct wg_sim_place *place, struct wg_buffer *ret);

/* Gives everything below this place a new inode in each `epoch`. */
static inline void wg_sim_renew(struct wg_sim_place *place, uint64_t epoch)
{
    place->inode = wg_mix(place->inode + epoch);
}

static inline enum wg_sim_member wg_sim_member_if(bool present)
{
    return present ? WG_SIM_PRESENT : WG_SIM_ABSENT;
}

static inline enum wg_sim_kernel wg_sim_kernel_at(const struct wg_sim_place *place)
{
    return place->sim->plan.kernel;
}

/* Writes a decimal number and a newline, and returns 0. */
int wg_sim_print_number(struct wg_buffer *ret, uint64_t value);

/* Conditions and families that several tables use. */
bool wg_sim_on_6_1(struct wg_sim_place *place);
bool wg_sim_from_6_12(struct wg_sim_place *place);
bool wg_sim_on_7_3(struct wg_sim_place *place);
bool wg_sim_is_bound(struct wg_sim_place *place);
enum wg_sim_member wg_sim_each_device(struct wg_sim_place *place, size_t index);
enum wg_sim_member wg_sim_each_amdgpu(struct wg_sim_place *place, size_t index);
enum wg_sim_member wg_sim_each_gaudi(struct wg_sim_place *place, size_t index);
enum wg_sim_member wg_sim_each_kfd_node(struct wg_sim_place *place, size_t index);
enum wg_sim_member wg_sim_each_task(struct wg_sim_place *place, size_t index);

/* A link to the device's directory from `detail` levels below sys. */
int wg_sim_link_to_device(const struct wg_sim_place *place, struct wg_buffer *ret);

extern const struct wg_sim_node wg_sim_empty_directory[];
extern const struct wg_sim_node wg_sim_root[];
extern const struct wg_sim_node wg_sim_proc[];
extern const struct wg_sim_node wg_sim_host_files[];
extern const struct wg_sim_node wg_sim_children[];
extern const struct wg_sim_node wg_sim_file_systems[];
extern const struct wg_sim_node wg_sim_rdma_classes[];
extern const struct wg_sim_node wg_sim_scheduler_files[];
extern const struct wg_sim_node wg_sim_pci_device[];
extern const struct wg_sim_node wg_sim_sensor_files[];
extern const struct wg_sim_node wg_sim_kfd_class[];
extern const struct wg_sim_node wg_sim_kfd_debugfs_proc[];
extern const struct wg_sim_node wg_sim_kfd_debugfs[];
extern const struct wg_sim_node wg_sim_dri_debugfs[];
extern const struct wg_sim_node wg_sim_gaudi_device[];
extern const struct wg_sim_node wg_sim_gaudi_classes[];
extern const struct wg_sim_node wg_sim_gaudi_nodes[];
extern const struct wg_sim_node wg_sim_gaudi_debugfs[];
extern const struct wg_sim_special wg_sim_register_file;
extern const struct wg_sim_special wg_sim_render_node;
extern const struct wg_sim_special wg_sim_pagemap_file;
extern const struct wg_sim_special wg_sim_mem_file;

int wg_sim_read_stat(const struct wg_sim_place *place, struct wg_buffer *ret);
int wg_sim_read_maps(const struct wg_sim_place *place, struct wg_buffer *ret);

unsigned wg_sim_metrics_revision(const struct wg_sim_place *place); /* 0 without a table */
int wg_sim_read_gpu_metrics(const struct wg_sim_place *place, struct wg_buffer *ret);
int wg_sim_read_xcp_metrics(const struct wg_sim_place *place, struct wg_buffer *ret);
