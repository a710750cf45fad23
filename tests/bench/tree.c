/* Writes one moment of a simulated node as plain files. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/simulator.h"
#include "tests/bench/registers.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define MOMENT_NS (10 * WG_SECOND)
#define LARGEST_FILE (256 << 20)

struct place {
    struct wg_io *io;
    char path[WG_PATH_SIZE];
};

/* What cannot be read, such as a device node, is left out. */
static int copy_file(const struct place *place)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer content = { 0 };
    struct wg_io *io = place->io;
    int handle = io->ops->open(io, place->path);
    ssize_t size = handle;

    while (handle >= 0 && content.size < LARGEST_FILE && wg_buffer_room(&content, 1 << 20) &&
           (size = io->ops->pread(io, handle, content.data + content.size, 1 << 20, content.size)) >
               0)
        content.size += (size_t)size;
    if (handle >= 0)
        io->ops->close(io, handle);
    if (size != 0)
        return 0;

    FILE *file = fopen(place->path, "wb");
    if (!file)
        return -errno;
    bool written = fwrite(content.data, 1, content.size, file) == content.size;
    return fclose(file) == 0 && written ? 0 : -EIO;
}

static int ignore_entry(void *context, const struct wg_io_entry *entry)
{
    (void)context;
    (void)entry;
    return 1;
}

static int copy_entry(void *context, const struct wg_io_entry *entry)
{
    const struct place *parent = context;
    struct wg_io *io = parent->io;
    struct place place = { io };
    char target[WG_PATH_SIZE];

    wg_text_format(place.path, sizeof(place.path), "%s%s%s", parent->path,
                   parent->path[0] ? "/" : "", entry->name);

    /* These are hundreds of megabytes on a crowded node, and are not read beside amdgpu_regs2. */
    if (strcmp(entry->name, "hqds") == 0 || strcmp(entry->name, "mqds") == 0)
        return 0;

    /* This one is as long as the address space. */
    if (strcmp(entry->name, "pagemap") == 0)
        return 0;
    if (strcmp(entry->name, "amdgpu_regs2") == 0)
        return mknod(place.path, S_IFREG | 0644, 0) < 0 ? -errno : 0;
    if (io->ops->readlink(io, place.path, target, sizeof(target)) == 0)
        return symlink(target, place.path) < 0 ? -errno : 0;
    if (io->ops->list(io, place.path, ignore_entry, NULL) < 0)
        return copy_file(&place);
    return mkdir(place.path, 0755) < 0 ? -errno : io->ops->list(io, place.path, copy_entry, &place);
}

int main(int argc, char **argv)
{
    const struct wg_sim_scenario *scenario = argc == 3 ? wg_sim_scenario_find(argv[1]) : NULL;
    struct wg_sim *sim;

    if (!scenario || chdir(argv[2]) < 0) {
        (void)fprintf(stderr, "usage: %s SCENARIO EMPTY_DIRECTORY\n", argv[0]);
        return 2;
    }

    int r = wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim);
    if (r == 0) {
        struct place root = { wg_sim_io(sim) };

        wg_sim_advance(sim, MOMENT_NS);
        r = root.io->ops->list(root.io, "", copy_entry, &root);
        if (r == 0)
            r = record_registers(sim);
        wg_io_free(root.io);
    }
    if (r < 0)
        (void)fprintf(stderr, "cannot write the tree: %s\n", wg_error_text(r));
    return r < 0;
}
