/* Stands in for a HIP program. Its arguments are steps, and it prints a line once they are done.
 *
 *   collective  queue 0 is in a collective
 *   event       queue 1 waits for queue 0, and then has a kernel
 *   callback    queue 1 waits for the host, and then has a kernel
 *   hostile     queue 0 is in a kernel with escapes in its name
 *   crowd       500 code objects and 2,000 mappings, made before the queues
 *   gpu=ID      the queues are on the node with this gpu_id
 *   queues=N    there are N queues, and not two
 *   busy        as the last step: runs one kernel for three quarters of the time, and another for
 *               the rest
 *
 * It ends with its standard input. */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/support/fake_hip.h"

enum {
    COLLECTIVE,
    GEMM,
    FILL,
    HOSTILE
};

static const char *const symbols[] = {
    [COLLECTIVE] = "_Z21ncclDevKernel_GenericP11ncclDevComm.kd",
    [GEMM] = "_Z11gemm_kernelIfLi128EEvPT_.kd",
    [FILL] = "plain_fill.kd",
    [HOSTILE] = "\033[2J\"a\nb\xff.kd",
};

static bool input_has_ended(int timeout_ms)
{
    return poll(&(struct pollfd){ .events = POLLIN }, 1, timeout_ms) > 0;
}

static void add_crowd(void)
{
    for (int i = 0; i < 500; i++)
        wg_hip_load(symbols, WG_ARRAY_LEN(symbols), 0);
    for (int i = 0; i < 2000; i++)
        *(char *)wg_hip_map(4096) = 1;
}

static void keep_busy(struct wg_hip_queue *queue, const struct wg_hip_object *object)
{
    for (unsigned turn = 0; !input_has_ended(2); turn++) {
        wg_hip_dispatch(queue, wg_hip_kernel(object, turn % 4 ? GEMM : FILL), 1, NULL);
        if (turn > 0)
            wg_hip_finish_packet(queue);
    }
}

int main(int count, char **steps)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    wg_hip_start();
    if (count > 1 && strcmp(steps[1], "crowd") == 0)
        add_crowd();

    struct wg_hip_queue first = wg_hip_add_queue(1024), second = wg_hip_add_queue(1024);
    struct wg_hip_object object = wg_hip_load(symbols, WG_ARRAY_LEN(symbols), 0);

    for (int i = 1; i < count; i++) {
        bool event = strcmp(steps[i], "event") == 0;

        if (strcmp(steps[i], "collective") == 0) {
            wg_hip_dispatch(&first, wg_hip_kernel(&object, COLLECTIVE), 64, NULL);
        } else if (strcmp(steps[i], "hostile") == 0) {
            wg_hip_dispatch(&first, wg_hip_kernel(&object, HOSTILE), 1, NULL);
        } else if (strncmp(steps[i], "gpu=", 4) == 0) {
            wg_hip_choose_gpu((uint32_t)strtoul(steps[i] + 4, NULL, 10));
        } else if (strncmp(steps[i], "queues=", 7) == 0) {
            for (long left = strtol(steps[i] + 7, NULL, 10); left > 2; left--)
                wg_hip_add_queue(1024);
        } else if (event || strcmp(steps[i], "callback") == 0) {
            int64_t *signal = wg_hip_add_signal(1);

            if (event)
                wg_hip_barrier(&first, NULL, signal);
            wg_hip_barrier(&second, signal, NULL);
            wg_hip_dispatch(&second, wg_hip_kernel(&object, GEMM), 1, NULL);
        } else if (strcmp(steps[i], "crowd") != 0 && strcmp(steps[i], "busy") != 0) {
            errx(2, "unknown step: %s", steps[i]);
        }
    }

    puts("ready");
    fflush(stdout);
    if (strcmp(steps[count - 1], "busy") == 0)
        keep_busy(&first, &object);
    return !input_has_ended(-1);
}
