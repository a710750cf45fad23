/* Starts the event loop's timers without any call that libsystemd 239 lacks. The caller owns the
 * timer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <systemd/sd-event.h>

/* Makes a timer of CLOCK_MONOTONIC fire once, this long after the loop last woke. */
int wg_timer_start(sd_event_source *timer, uint64_t after_us);

bool wg_timer_is_running(sd_event_source *timer);
