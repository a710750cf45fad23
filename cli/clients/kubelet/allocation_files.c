#include "cli/clients/kubelet/allocation_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clients/kubelet/clock.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define PREFIX "pod-"
#define SUFFIX ".json"
#define DRAFT ".pod.tmp"

static int write_file(int directory, const char *uid, const json_t *allocation)
{
    char name[NAME_MAX + 1];

    wg_text_format(name, sizeof(name), PREFIX "%s" SUFFIX, uid);
    unlinkat(directory, DRAFT, 0);
    int fd = openat(directory, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return -errno;

    WG_CLEANUP(wg_freep) char *text = json_dumps(allocation, JSON_REAL_PRECISION(13));
    int r = !text ? -ENOMEM : dprintf(fd, "%s\n", text) < 0 ? -errno : 0;
    if (close(fd) < 0 && r == 0)
        r = -errno;
    if (r == 0 && renameat(directory, DRAFT, directory, name) < 0)
        r = -errno;
    if (r < 0)
        unlinkat(directory, DRAFT, 0);
    return r;
}

static int write_files(const char *path, json_t *allocations, uint64_t lease_ns)
{
    double expires = wg_seconds(wg_clock_ns(CLOCK_REALTIME) + lease_ns);
    const char *uid;
    json_t *allocation;
    int error = 0;

    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        return -errno;
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;

    json_object_foreach(allocations, uid, allocation) {
        int r = -ENOMEM;

        if (json_object_set_new(allocation, "expires_timestamp_seconds", json_real(expires)) == 0)
            r = write_file(directory, uid, allocation);
        if (r < 0)
            error = r;
    }
    close(directory);
    return error;
}

void wg_allocation_files_write(const char *directory, json_t *allocations, uint64_t lease_ns,
                               struct wg_complaints *complaints)
{
    int r = write_files(directory, allocations, lease_ns);

    if (r < 0)
        wg_complain(complaints, "cannot write allocations to %s: %s", directory, wg_error_text(r));
}

static bool is_outdated(const char *name, const json_t *kept)
{
    const char *suffix = strrchr(name, '.');
    struct wg_span rest = wg_span_of(name);
    char uid[NAME_MAX + 1];

    if (!wg_span_skip(&rest, PREFIX) || !suffix || strcmp(suffix, SUFFIX) != 0)
        return false;
    rest.size -= strlen(SUFFIX);
    wg_span_copy(rest, uid, sizeof(uid));
    return !json_object_get(kept, uid);
}

void wg_allocation_files_remove(const char *directory, const json_t *kept)
{
    DIR *listing = opendir(directory);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (is_outdated(entry->d_name, kept))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}
