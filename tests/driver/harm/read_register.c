/*
 * read_register FILE [both-banks]: reads one wave counter through that amdgpu_regs2, with no gate.
 * The controls use it to do what wavegauge must not.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WAVE_COUNT_ADDRESS ((off_t)(0x2000 + 0x4dc) * 4)

struct selection {
    uint32_t use_queue_bank, use_engine_bank, lock_power_gating;
    uint32_t shader_engine, shader_array, instance;
    uint32_t micro_engine, pipe, queue, vmid;
};
#define SELECT _IOWR(0x20, 0, struct selection)

int main(int argc, char **argv)
{
    struct selection selection = {
        .use_queue_bank = argc > 2,
        .use_engine_bank = argc > 2,
        .instance = UINT32_MAX,
        .micro_engine = 1,
    };
    uint32_t value;

    if (argc < 2)
        errx(2, "usage: read_register FILE [both-banks]");

    int file = open(argv[1], O_RDONLY);
    if (file < 0 || ioctl(file, SELECT, &selection) < 0 ||
        pread(file, &value, sizeof(value), WAVE_COUNT_ADDRESS) != sizeof(value))
        err(1, "%s", argv[1]);
    return 0;
}
