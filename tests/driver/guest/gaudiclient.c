/* gaudiclient GIB: takes the first Gaudi, allocates and maps that much, and waits for the end of
 * its input. Debian 12's headers are older than the interface. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct request {
    uint64_t words[3]; /* the first is also the reply */
    uint32_t operation, unused[3];
};

#define MEMORY _IOWR('d', 0x44, struct request)
#define ALLOCATE 0
#define MAP 2

int main(int argc, char **argv)
{
    int device = open("/dev/accel/accel0", O_RDWR);
    struct request request = { .words = { strtoull(argv[argc - 1], NULL, 10) << 30 },
                               .operation = ALLOCATE };

    if (device < 0 || ioctl(device, MEMORY, &request) < 0)
        err(1, "allocating");
    request = (struct request){ .words = { 0, request.words[0] }, .operation = MAP };
    if (ioctl(device, MEMORY, &request) < 0)
        err(1, "mapping");
    printf("ok pid=%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
