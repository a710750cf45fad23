/* Finds out whether a GPU is awake and not in a reset, without touching the chip. The caller closes
 * the files that it lets these functions keep. */
#pragma once

#include <errno.h>

#include "hw/kfd/node.h"
#include "wavegauge/file.h"

/* Returns true unless runtime suspend is known to be off. */
bool wg_device_can_suspend(struct wg_io *io, const struct wg_device *device, struct wg_file *kept);

/* The kernel could not resume the GPU, and will not try again. */
#define WG_WAKE_FAILED (-EHOSTDOWN)

/* Returns 1 if awake, 0 if suspended or on its way there or back, WG_WAKE_FAILED, or a negative
 * errno. */
int wg_device_is_awake(struct wg_io *io, const struct wg_device *device, struct wg_file *kept);

struct wg_reset_probe {
    struct wg_file file;
    const char *name; /* the file that this GPU was found to have */
};

/* Returns 1 if steady, 0 during a reset, or a negative errno. Call it only for a GPU that is awake,
 * because the read wakes a GPU and restarts its autosuspend timer. */
int wg_device_is_steady(struct wg_io *io, const struct wg_device *device,
                        struct wg_reset_probe *probe);
