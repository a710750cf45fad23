/* Lays out in this process what AMD's runtime lays out in a job, for the reader to find through the
 * live back end. It shares no definition with the reader. A failed system call ends the process. */
#pragma once

#include "wavegauge/base.h"

#define WG_HIP_GPU_ID 9030

struct wg_hip_queue {
    uint64_t *words; /* its amd_queue_t */
    uint8_t *ring;
    uint32_t packets;
};

struct wg_hip_object {
    uint64_t *link;   /* its link_map */
    uint64_t *memory; /* the loader's record of its bias, its copy and its size */
    uint8_t *copy;
    uint64_t bias;
};

/* Maps the runtime's library and the doorbells. Returns the library's first page. */
void *wg_hip_start(void);

/* Moves the doorbells, and so every queue, to another GPU. */
void wg_hip_choose_gpu(uint32_t gpu_id);

/* Unmaps all that the calls here have mapped. */
void wg_hip_end(void);

/* Pages with a gap on either side, untouched. */
void *wg_hip_map(size_t bytes);

struct wg_hip_queue wg_hip_add_queue(uint32_t packets);
int64_t *wg_hip_add_signal(int64_t value); /* the value is the second word */

/* Loads a code object whose copy spans `bytes`, or the least that will do if that is 0. */
struct wg_hip_object wg_hip_load(const char *const *symbols, size_t count, uint64_t bytes);

/* Writes another code object over its copy, as an unload and a load at the same addresses do. */
void wg_hip_replace(const struct wg_hip_object *object, const char *const *symbols, size_t count);

/* The address of the kernel that has the symbol at `position`. */
uint64_t wg_hip_kernel(const struct wg_hip_object *object, size_t position);

/* Each appends a packet and returns it. A signal may be NULL. */
uint8_t *wg_hip_dispatch(struct wg_hip_queue *queue, uint64_t kernel, uint32_t workgroups,
                         int64_t *completion);
uint8_t *wg_hip_barrier(struct wg_hip_queue *queue, int64_t *dependency, int64_t *completion);

/* Does what the chip does when the packet at the read index ends. */
void wg_hip_finish_packet(struct wg_hip_queue *queue);

#define WG_HIP_WRITE_INDEX(queue) ((queue).words[0x38 / 8])
#define WG_HIP_READ_INDEX(queue) ((queue).words[0x80 / 8])
