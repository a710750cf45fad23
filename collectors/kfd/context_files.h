/* Keeps one file in each KFD context's directory open from one run to the next. The struct belongs
 * to one task, which releases it. */
#pragma once

#include "collectors/task.h"
#include "hw/kfd/process.h"

struct wg_context_file {
    uint64_t serial;
    struct wg_file file;
    char directory[WG_KFD_DIRECTORY_SIZE];
    char name[32];
};

struct wg_context_files {
    struct wg_context_file *files; /* in the order of the GPU's KFD contexts */
    size_t count, capacity;
};

/* Follows the view. A file's name is `prefix`, the partition's gpu_id and `suffix`. */
int wg_context_files_update(struct wg_context_files *files, const struct wg_context *context,
                            const char *prefix, const char *suffix);

/* Reads a KFD context's number. -ESRCH means that its process has exited, which is no error. */
int wg_context_files_read(struct wg_context_files *files, const struct wg_context *context,
                          const struct wg_view_context *kfd_context, uint64_t *ret);

void wg_context_files_fail(const struct wg_context_files *files, struct wg_context *context,
                           const struct wg_view_context *kfd_context, int error);

void wg_context_files_release(struct wg_context_files *files, struct wg_io *io);
