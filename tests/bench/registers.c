#include "tests/bench/registers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "daemon/ring/channels.h"
#include "daemon/sampler/sampler.h"
#include "tests/bench/banks.h"

static struct {
    struct wg_io_wrapper wrapper;
    int handle; /* of the register file that is open, or -1 */
    int copy_fd;
    uint64_t bank_offset;
    int error;
} recorder = { .handle = -1 };

#define INNER(call, ...) recorder.wrapper.inner->ops->call(recorder.wrapper.inner, __VA_ARGS__)

static int record_open(struct wg_io *io, const char *path)
{
    int handle = INNER(open, path);

    (void)io;
    if (handle >= 0 && strstr(path, "amdgpu_regs2")) {
        recorder.handle = handle;
        recorder.copy_fd = open(path, O_WRONLY | O_CLOEXEC);
    }
    return handle;
}

static void record_close(struct wg_io *io, int handle)
{
    (void)io;
    if (handle == recorder.handle) {
        close(recorder.copy_fd);
        recorder.handle = -1;
    }
    INNER(close, handle);
}

static int record_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    (void)io;
    if (request == SELECT_BANK)
        recorder.bank_offset = bank_offset(argument);
    return INNER(ioctl, handle, request, argument);
}

static ssize_t record_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    ssize_t count = INNER(pread, handle, ret, size, offset);

    (void)io;
    if (handle == recorder.handle && count > 0 &&
        pwrite(recorder.copy_fd, ret, (size_t)count, (off_t)(recorder.bank_offset + offset)) < 0)
        recorder.error = -errno;
    return count;
}

int record_registers(struct wg_sim *sim)
{
    uint64_t until_ns = wg_io_now(wg_sim_io(sim)) + WG_SECOND;
    struct wg_config config = wg_config_default();
    struct wg_sampler *sampler;
    struct wg_rings *rings;

    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        config.enabled[i] = i == WG_COLLECTOR_HQD || i == WG_COLLECTOR_IQ;
    wg_io_wrapper_init(&recorder.wrapper, wg_sim_io(sim));
    recorder.wrapper.ops.open = record_open;
    recorder.wrapper.ops.close = record_close;
    recorder.wrapper.ops.ioctl = record_ioctl;
    recorder.wrapper.ops.pread = record_pread;

    int r = wg_rings_new(&rings);
    if (r < 0)
        return r;

    r = wg_sampler_new(&recorder.wrapper.io, &config, rings, &sampler);
    if (r == 0) {
        for (uint64_t next_ns; (next_ns = wg_sampler_step(sampler)) < until_ns;)
            wg_sim_advance(sim, next_ns - wg_io_now(wg_sim_io(sim)));
        wg_sampler_free(sampler);
    }
    wg_rings_free(rings);
    return r < 0 ? r : recorder.error;
}
