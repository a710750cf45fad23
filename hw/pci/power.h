/* Whether a GPU is awake and steady, found out without touching the chip. */
#pragma once

#include <errno.h>

#include "hw/kfd/node.h"
#include "wavegauge/file.h"

/* What cannot be ruled out can happen. */
bool wg_device_can_suspend(struct wg_io *io, const struct wg_device *device, struct wg_file *kept);

/* The kernel could not resume it, and will not try again. */
#define WG_WAKE_FAILED (-EHOSTDOWN)

/* 1 if awake, 0 if suspended or on its way there or back, WG_WAKE_FAILED, or a negative errno. */
int wg_device_is_awake(struct wg_io *io, const struct wg_device *device, struct wg_file *kept);

struct wg_reset_probe {
    struct wg_file file;
    const char *name; /* the file that this GPU was found to have */
};

/* 1 if steady, 0 during a reset, or a negative errno. Only for a GPU that is awake: it would wake
 * any other, and it restarts the autosuspend timer. */
int wg_device_is_steady(struct wg_io *io, const struct wg_device *device,
                        struct wg_reset_probe *probe);
