#include "daemon/ring/channels.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t measure_resident_bytes(void)
{
    FILE *statm = fopen("/proc/self/statm", "re");
    uint64_t pages = 0;

    if (!statm)
        return 0;
    bool is_read = fscanf(statm, "%*u %" SCNu64, &pages) == 1;
    fclose(statm);
    return is_read ? pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

static uint64_t count_descriptors(void)
{
    struct stat status;
    uint64_t count = 0;

    /* Since Linux 6.2 the directory's size is the answer. */
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0)
        return (uint64_t)status.st_size;

    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count > 0 ? count - 1 : 0; /* less the directory's own */
}

struct wg_footprint wg_footprint_measure(void)
{
    return (struct wg_footprint){
        .cpu_ns = wg_clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .resident_bytes = measure_resident_bytes(),
        .open_fds = count_descriptors(),
    };
}
