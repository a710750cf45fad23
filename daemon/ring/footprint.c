#include "daemon/ring/footprint.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wavegauge/span.h"

static uint64_t measure_resident_bytes(void)
{
    struct wg_span word;
    char text[128];
    uint64_t pages;

    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof(text));
    close(fd);

    struct wg_span rest = { text, (size_t)WG_MAX(size, 0) };
    if (!wg_span_skip_past(&rest, " ") || !wg_span_next_word(&rest, &word) ||
        wg_parse_u64(word, &pages) < 0)
        return 0;
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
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
