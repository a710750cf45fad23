#include "collectors/kfd/context_files.h"

#include <errno.h>

#include "wavegauge/text.h"

static int append(struct wg_context_files *files, const struct wg_device *device,
                  const struct wg_view_context *kfd_context, const char *prefix, const char *suffix)
{
    int r = wg_reserve(&files->files, &files->capacity, files->count + 1, sizeof(*files->files));
    if (r < 0)
        return r;

    struct wg_context_file *file = &files->files[files->count++];
    *file = (struct wg_context_file){ .serial = kfd_context->serial };
    wg_kfd_directory(kfd_context->pid, kfd_context->context, file->directory);

    for (size_t i = 0; i < device->partition_count; i++)
        if (device->partitions[i].partition == kfd_context->partition)
            wg_text_format(file->name, sizeof(file->name), "%s%u%s", prefix,
                           device->partitions[i].gpu_id, suffix);
    return 0;
}

static void close_from(struct wg_context_files *files, struct wg_io *io, size_t first)
{
    while (files->count > first)
        wg_file_close(io, &files->files[--files->count].file);
}

int wg_context_files_update(struct wg_context_files *files, const struct wg_context *context,
                            const char *prefix, const char *suffix)
{
    const struct wg_view_gpu *gpu = context->gpu;

    for (size_t i = 0; i < gpu->kfd_context_count; i++) {
        size_t at = i;

        while (at < files->count && files->files[at].serial != gpu->kfd_contexts[i].serial)
            at++;
        if (at == files->count &&
            append(files, &gpu->device, &gpu->kfd_contexts[i], prefix, suffix) < 0)
            return -ENOMEM;

        if (at != i) {
            struct wg_context_file displaced = files->files[i];

            files->files[i] = files->files[at];
            files->files[at] = displaced;
        }
    }
    close_from(files, context->io, gpu->kfd_context_count);
    return 0;
}

int wg_context_files_read(struct wg_context_files *files, const struct wg_context *context,
                          const struct wg_view_context *kfd_context, uint64_t *ret)
{
    struct wg_context_file *file = &files->files[kfd_context - context->gpu->kfd_contexts];
    int r = wg_read_u64(context->io, &file->file, file->directory, file->name, ret);

    /* This takes effect from the second read, so that `dump` stays within the lower limit of open
     * files. */
    file->file.polled_fast = context->jittered && context->period_ns < WG_SECOND;
    return wg_kfd_has_exited(context->io, file->directory, r) ? -ESRCH : r;
}

void wg_context_files_fail(const struct wg_context_files *files, struct wg_context *context,
                           const struct wg_view_context *kfd_context, int error)
{
    const struct wg_context_file *file = &files->files[kfd_context - context->gpu->kfd_contexts];

    wg_run_fail(&context->run, error, file->directory, file->name);
}

void wg_context_files_release(struct wg_context_files *files, struct wg_io *io)
{
    close_from(files, io, 0);
    free(files->files);
}
