/* What is seen of a command's processes: the daemon's stages, and an inspection of their queues.
 * One thread calls all of this, and any call may block. */
#pragma once

#include "cli/inspection.h"
#include "daemon/receiver/receiver.h"
#include "hw/proc/family.h"

/* Set `io`, `family` and `config`, and leave the rest all zeroes. It must last until the process
 * exits. */
struct wg_watch {
    struct wg_io *io;
    const struct wg_family *family;
    struct wg_config config;

    struct wg_inspection *inspection;
    struct wg_side_table inspected; /* when the queues of each had changed, as it was added */
    struct wg_receiver *receiver;
    const struct wg_output *output; /* of the latest poll; NULL if the stages do not run */
    const char *blindness;          /* says why they do not */
};

void wg_watch_start(struct wg_watch *watch);

/* Call it every second. */
void wg_watch_poll(struct wg_watch *watch);

/* Whether this is the command's workload, and not that of its peers or of a stranger. */
bool wg_watch_owns(const struct wg_watch *watch, const struct wg_workload *workload);

/* Sends a signal, which may be 0, to each living process of the command. Returns their number. */
size_t wg_watch_signal(const struct wg_watch *watch, int number);
