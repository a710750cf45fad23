/* Two samples wait, because a long scan of the processes may always overlap the latest. */
#include "daemon/model/samples.h"

struct wg_buffer *wg_samples_begin(struct wg_samples *samples, const struct wg_window *window)
{
    struct wg_sample spare = samples->previous;

    samples->previous = samples->latest;
    samples->latest = spare;
    samples->latest.window = *window;
    wg_buffer_clear(&samples->latest.records);
    return &samples->latest.records;
}

static bool confirm(struct wg_samples *samples, const struct wg_sample *sample,
                    uint64_t scan_start_ns)
{
    struct wg_sample *confirmed = &samples->confirmed;

    if (sample->window.expires_ns == 0 || sample->window.end_ns > scan_start_ns ||
        sample->records.failed ||
        (confirmed->window.expires_ns != 0 && sample->window.end_ns <= confirmed->window.end_ns))
        return false;

    wg_buffer_clear(&confirmed->records);
    wg_buffer_add(&confirmed->records, sample->records.data, sample->records.size);
    confirmed->window = confirmed->records.failed ? (struct wg_window){ 0 } : sample->window;
    return !confirmed->records.failed;
}

bool wg_samples_confirm(struct wg_samples *samples, const struct wg_window *scan)
{
    struct wg_window *confirmed = &samples->confirmed.window;
    bool is_new = confirm(samples, &samples->latest, scan->start_ns) ||
                  confirm(samples, &samples->previous, scan->start_ns);

    /* Only the next scan can replace it, however much more often the samples come. */
    if (confirmed->expires_ns != 0 && wg_window_holds(&samples->latest.window, scan->start_ns))
        confirmed->expires_ns = WG_MAX(confirmed->expires_ns, scan->expires_ns);
    return is_new;
}

void wg_samples_release(struct wg_samples *samples)
{
    wg_buffer_free(&samples->latest.records);
    wg_buffer_free(&samples->previous.records);
    wg_buffer_free(&samples->confirmed.records);
    *samples = (struct wg_samples){ 0 };
}
