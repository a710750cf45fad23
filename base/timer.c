#include "wavegauge/timer.h"

#include <time.h>

int wg_timer_start(sd_event_source *timer, uint64_t after_us)
{
    uint64_t now_us;
    int r = sd_event_now(sd_event_source_get_event(timer), CLOCK_MONOTONIC, &now_us);

    if (r >= 0)
        r = sd_event_source_set_time(timer, now_us + after_us);
    return r < 0 ? r : sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

bool wg_timer_is_running(sd_event_source *timer)
{
    int state;

    return sd_event_source_get_enabled(timer, &state) >= 0 && state != SD_EVENT_OFF;
}
