/* Builds the keys under which a manifest stores what was asked. They are part of the stored format.
 */
#pragma once

#include "wavegauge/io.h"

enum wg_operation {
    WG_OPERATION_OPEN,
    WG_OPERATION_READ,
    WG_OPERATION_LIST,
    WG_OPERATION_STAT,
    WG_OPERATION_READLINK,
    WG_OPERATION_COUNT,
};

const char *wg_operation_name(enum wg_operation operation);

/* Returns whether the file answers requests instead of having content: a device node or
 * amdgpu_regs2. */
bool wg_path_is_device(const char *path);

/* What an open register file has selected, as the ioctl's words. Starts zeroed. */
struct wg_bank {
    uint32_t words[11];
};

struct wg_question {
    char text[160];
    void *reply; /* where the answer's bytes go, if it has any */
    size_t reply_size;
};

/* Returns false for an ioctl that captures do not know. */
bool wg_question_ioctl(unsigned long request, const void *argument, struct wg_question *ret);

/* Call after an ioctl that succeeded. */
void wg_bank_update(struct wg_bank *bank, unsigned long request, const void *argument);

void wg_question_register(const struct wg_bank *bank, uint64_t offset, struct wg_question *ret);
void wg_question_drm(const struct wg_io_drm_query *query, struct wg_question *ret);
void wg_question_user(uint32_t uid, struct wg_question *ret);
void wg_question_device_name(uint16_t vendor, uint16_t device, uint8_t revision,
                             struct wg_question *ret);
