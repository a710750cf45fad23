#include "cli/clients/drain_reason.h"

#include <fnmatch.h>

#define COUNT_PREFIX " (node of "

void wg_drain_reason_add_count(struct wg_buffer *line, size_t gpus)
{
    if (gpus > 0)
        wg_buffer_printf(line, COUNT_PREFIX "%zu GPU%s)", gpus, gpus == 1 ? "" : "s");
}

size_t wg_drain_reason_count(const char *reason)
{
    struct wg_span rest = wg_span_of(reason);
    uint64_t count;

    return wg_span_skip_past(&rest, COUNT_PREFIX) && wg_span_take_u64(&rest, &count) == 0 ? count
                                                                                          : 0;
}

bool wg_drain_reason_next_gpu(struct wg_span *rest, char ret[WG_PCI_SIZE])
{
    struct wg_span summary, word;

    while (wg_span_next_field(rest, ';', &summary)) {
        wg_span_skip_past(&summary, "CRITICAL: ");
        if (wg_span_next_word(&summary, &word) && wg_span_copy(word, ret, WG_PCI_SIZE) &&
            fnmatch("????*:??:??.[0-7]", ret, 0) == 0)
            return true;
    }
    return false;
}
