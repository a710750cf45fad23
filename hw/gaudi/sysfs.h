/* Reads a Gaudi's status and its hwmon temperatures. The caller keeps the state between reads. */
#pragma once

#include "hw/gaudi/locate.h"

enum wg_gaudi_state {
    WG_GAUDI_OPERATIONAL,
    WG_GAUDI_BETWEEN_JOBS, /* the reset that follows every job on a Gaudi2, and is no fault */
    WG_GAUDI_RESETTING,
    WG_GAUDI_FAILED,
};

struct wg_gaudi_status {
    enum wg_gaudi_state state;
    const char *text; /* the driver's word for it */
};

/* Returns -EBADMSG for a status that no known driver gives. */
int wg_gaudi_status_read(struct wg_io *io, const struct wg_gaudi_location *location,
                         struct wg_gaudi_status *ret);

#define WG_GAUDI_MAX_CHANNELS 48

/* Starts zeroed, and may be zeroed again to forget all that it holds. */
struct wg_gaudi_temperatures {
    char directory[96];
    struct wg_gaudi_channel {
        uint32_t number; /* N of tempN_input: the firmware gives no names */
        double celsius;  /* or NAN */
    } channels[WG_GAUDI_MAX_CHANNELS];
    size_t count;
    size_t next;
};

/* Each channel costs a message to the firmware, so after the first call they take turns, eight at
 * a time. A device without hwmon has no channels. After an error, none holds a value. */
int wg_gaudi_temperatures_update(struct wg_gaudi_temperatures *temperatures, struct wg_io *io,
                                 const char *device_directory);
