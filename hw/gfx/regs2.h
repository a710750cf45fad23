/* Reads registers through amdgpu_regs2 in debugfs. The caller has passed the gates, holds GFXOFF
 * off where the chip has it, and closes the file. Errors are the kernel's, or -ETIME once the
 * deadline has passed, -ERANGE for an XCC without a trusted base, and -EIO for a GPU that answers
 * with all ones. */
#pragma once

#include "hw/gfx/generation.h"
#include "hw/kfd/node.h"
#include "wavegauge/io.h"

#define WG_REGS2_FILE "amdgpu_regs2"

struct wg_regs2 {
    struct wg_io *io;
    const struct wg_device *device;
    int handle;
    uint64_t deadline_ns; /* 0 for none */
    bool old_ioctl;
};

int wg_regs2_open(struct wg_io *io, const struct wg_device *device, uint64_t deadline_ns,
                  struct wg_regs2 *ret);
void wg_regs2_close(struct wg_regs2 *regs);

/* Call this before reading registers outside any bank. A selection stays with the open file until
 * it is cleared. */
int wg_regs2_select_none(struct wg_regs2 *regs);

/* `first` is an address in dwords, which the caller has checked. */
int wg_regs2_read(struct wg_regs2 *regs, uint64_t first, size_t count, uint32_t *ret);

/* Returns 1 if the scheduler's queue is where it should be on the partition's first XCC, else 0. */
int wg_regs2_check_hiq(struct wg_regs2 *regs, const struct wg_record_partition *partition);

/* Reads the occupied slots of the partition's first XCC, and returns how many there are. */
int wg_regs2_read_slots(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                        struct wg_record_slot ret[WG_MAX_SLOTS]);

int wg_regs2_read_iq_waits(struct wg_regs2 *regs, uint8_t ret[WG_IQ_WAIT_COUNT]);

typedef void (*wg_queue_waves_visit)(void *context, const struct wg_record_queue_waves *waves);

/* Visits each slot's waves on each shader engine of the partition. This selects both banks, which
 * deadlocks the driver against any reader of cu_occupancy. */
int wg_regs2_read_waves(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                        wg_queue_waves_visit visit, void *context);

/* Reads the occupied slots of one of a partition's copy engines, and returns how many there are. An
 * empty slot costs one access. Call wg_regs2_select_none first. */
int wg_regs2_read_sdma_engine(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                              unsigned engine,
                              struct wg_record_sdma_slot ret[WG_SDMA_SLOTS_PER_ENGINE]);
