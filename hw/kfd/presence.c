#include "hw/kfd/presence.h"

#include "hw/kfd/process.h"
#include "wavegauge/text.h"

bool wg_kfd_process_lives(struct wg_io *io, uint32_t pid, bool was_in_proc)
{
    char directory[WG_KFD_DIRECTORY_SIZE], sizes[160];

    wg_kfd_directory(pid, WG_KFD_FIRST_CONTEXT, directory);
    if (wg_error_is_gone(wg_exists(io, directory, NULL)))
        return false;
    if (!was_in_proc)
        return true;

    /* Unlike stat and status, statm waits for no lock of the process's. */
    wg_text_format(directory, sizeof(directory), "proc/%u", pid);
    if (wg_read_text(io, NULL, directory, "statm", sizes, sizeof(sizes)) == 0)
        return sizes[0] != '0';
    return !wg_error_is_gone(wg_exists(io, directory, NULL));
}

static int count_entry(void *count, const struct wg_io_entry *entry)
{
    uint64_t id;

    *(int *)count += wg_parse_u64(wg_span_of(entry->name), &id) == 0;
    return 0;
}

int wg_kfd_count_queues(struct wg_io *io, uint32_t pid, int32_t context)
{
    char directory[WG_KFD_DIRECTORY_SIZE];
    int count = 0;

    wg_kfd_directory(pid, context, directory);
    int r = wg_list(io, directory, "queues", count_entry, &count);
    return r < 0 ? r : count;
}
