#include "hw/io/live/live.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

/* The library watches only the directories that it finds at the opening, and journald moves to the
 * persistent one when that appears. */
static uint64_t find_persistent_directory(int root_fd)
{
    struct stat status;

    return fstatat(root_fd, "var/log/journal", &status, 0) == 0 ? status.st_ino : 0;
}

/* A tree that was copied from a machine may lack the file. Its newest entry then names the boot. */
static int find_boot(int root_fd, sd_journal *files, sd_id128_t *ret)
{
    WG_CLEANUP(wg_closep)
    int fd = openat(root_fd, "proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    char text[sizeof("01234567-89ab-cdef-0123-456789abcdef")] = "";
    uint64_t unused;

    if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && sd_id128_from_string(text, ret) >= 0)
        return 0;
    if (sd_journal_seek_tail(files) < 0 || sd_journal_previous(files) <= 0)
        return -ENOENT;
    return sd_journal_get_monotonic_usec(files, &unused, ret);
}

static int match_kernel_lines(sd_journal *files, sd_id128_t boot)
{
    char match[sizeof("_BOOT_ID=") + SD_ID128_STRING_MAX], id[SD_ID128_STRING_MAX];

    wg_text_format(match, sizeof(match), "_BOOT_ID=%s", sd_id128_to_string(boot, id));
    int r = sd_journal_add_match(files, match, 0);
    return r < 0 ? r : sd_journal_add_match(files, "_TRANSPORT=kernel", 0);
}

/* Returns 1 with the entry's time since the boot, 0 before the first entry, or a negative errno. */
static int step_back(sd_journal *files, uint64_t *ret_us)
{
    sd_id128_t unused;
    int r = sd_journal_previous(files);

    if (r <= 0)
        return r;
    r = sd_journal_get_monotonic_usec(files, ret_us, &unused);
    return r < 0 ? r : 1;
}

/* Positions go by the time since the boot. The wall clock can be set back, and a cursor does not
 * survive the move to the persistent journal, which numbers the entries anew. The library's own
 * seek by that time returns to the start of a rotated file, so this walks back from the end. */
static int seek_start(struct wg_journal *journal, sd_journal *files)
{
    uint64_t at_us = 0;
    int r = sd_journal_seek_tail(files);

    if (r >= 0)
        r = step_back(files, &at_us);
    if (!journal->has_begun)
        journal->last_old_us = at_us;
    while (r > 0 && journal->last_us != 0 && at_us > journal->last_us)
        r = step_back(files, &at_us);

    if (r < 0)
        return r;
    return r == 0 || journal->last_us == 0 ? sd_journal_seek_head(files) : 0;
}

int wg_journal_open(struct wg_journal *journal, int root_fd, bool root_is_ours)
{
    WG_CLEANUP(sd_journal_closep) sd_journal *files = NULL;
    uint64_t persistent_inode = find_persistent_directory(root_fd), bytes = 0;

    int r = root_is_ours ? sd_journal_open(&files, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM)
                         : sd_journal_open_directory_fd(&files, root_fd,
                                                        SD_JOURNAL_OS_ROOT | SD_JOURNAL_SYSTEM);

    /* Opening succeeds even when no file could be read. */
    if (r < 0 || sd_journal_get_usage(files, &bytes) < 0 || bytes == 0)
        return -ENOENT;

    /* Asking for the descriptor starts the watch for rotated files. */
    r = sd_journal_get_fd(files);
    if (r >= 0 && !journal->has_begun)
        r = find_boot(root_fd, files, &journal->boot);
    if (r >= 0)
        r = match_kernel_lines(files, journal->boot);
    if (r >= 0)
        r = seek_start(journal, files);
    if (r < 0)
        return r;

    wg_journal_close(journal);
    journal->files = WG_STEAL(files);
    journal->root_fd = root_fd;
    journal->root_is_ours = root_is_ours;
    journal->persistent_inode = persistent_inode;
    journal->has_begun = true;
    journal->drained = false;
    return 0;
}

void wg_journal_close(struct wg_journal *journal)
{
    sd_journal_close(WG_STEAL(journal->files));
}

static bool read_entry(struct wg_journal *journal, struct wg_io_log_line *ret)
{
    const void *data;
    size_t size;
    uint64_t wall_us;

    if (sd_journal_get_data(journal->files, "MESSAGE", &data, &size) < 0 ||
        sd_journal_get_realtime_usec(journal->files, &wall_us) < 0 ||
        sd_journal_get_monotonic_usec(journal->files, &journal->last_us, &journal->boot) < 0)
        return false;

    struct wg_span message = { data, size };
    wg_span_skip(&message, "MESSAGE=");
    wg_span_copy(message, ret->text, sizeof(ret->text));
    ret->is_old = journal->last_us <= journal->last_old_us;
    ret->wall_ns = wall_us * WG_MICROSECOND;
    return true;
}

/* Returns 1 if there may be new lines, 0 if not, or a negative errno. */
static int check_for_new_lines(struct wg_journal *journal)
{
    /* The library keeps what it has read mapped, which after a long boot is over 100 MB. */
    bool holds_old_lines = journal->last_old_us != 0 && !journal->was_drained;

    journal->was_drained = true;
    if ((holds_old_lines ||
         find_persistent_directory(journal->root_fd) != journal->persistent_inode) &&
        wg_journal_open(journal, journal->root_fd, journal->root_is_ours) == 0)
        return 1;

    int r = sd_journal_process(journal->files);
    return r < 0 ? r : r != SD_JOURNAL_NOP;
}

int wg_journal_next(struct wg_journal *journal, struct wg_io_log_line *ret)
{
    int r = journal->drained ? check_for_new_lines(journal) : 1;

    if (r <= 0)
        return r;
    do
        r = sd_journal_next(journal->files);
    while (r > 0 && !read_entry(journal, ret));

    journal->drained = r == 0;
    return r;
}
