/* One file in each tenant's KFD directory, kept open from one run to the next. */
#pragma once

#include "collectors/task.h"
#include "hw/kfd/process.h"

struct wg_tenant_file {
    uint64_t serial;
    struct wg_file file;
    char directory[WG_KFD_DIRECTORY_SIZE];
    char name[32];
};

struct wg_tenant_files {
    struct wg_tenant_file *files; /* in the order of the GPU's tenants */
    size_t count, capacity;
};

/* Follows the view. A file's name is `prefix`, the partition's gpu_id and `suffix`. */
int wg_tenant_files_update(struct wg_tenant_files *files, const struct wg_context *context,
                           const char *prefix, const char *suffix);

/* Reads a tenant's number. -ESRCH means that its process has exited, which is no error. */
int wg_tenant_files_read(struct wg_tenant_files *files, const struct wg_context *context,
                         const struct wg_tenant *tenant, uint64_t *ret);

void wg_tenant_files_fail(const struct wg_tenant_files *files, struct wg_context *context,
                          const struct wg_tenant *tenant, int error);

void wg_tenant_files_release(struct wg_tenant_files *files, struct wg_io *io);
