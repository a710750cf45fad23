#include "cli/clients/kubelet/complaints.h"

#include <stdarg.h>
#include <stdio.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define REPEAT_AFTER_NS (600 * WG_SECOND)

static bool remember_if_new(struct wg_complaints *complaints, const char *text)
{
    const size_t count = WG_ARRAY_LEN(complaints->recent);
    uint64_t now_ns = wg_clock_ns(CLOCK_MONOTONIC);
    uint64_t hash = wg_text_hash(text);
    size_t vacant = count;

    for (size_t i = 0; i < count; i++) {
        if (complaints->recent[i].until_ns <= now_ns) {
            vacant = i;
        } else if (complaints->recent[i].hash == hash) {
            complaints->recent[i].until_ns = now_ns + REPEAT_AFTER_NS;
            return false;
        }
    }
    if (vacant == count)
        return false;

    complaints->recent[vacant].hash = hash;
    complaints->recent[vacant].until_ns = now_ns + REPEAT_AFTER_NS;
    return true;
}

bool wg_complain(struct wg_complaints *complaints, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    if (!remember_if_new(complaints, text))
        return false;
    wg_log(WG_LOG_WARN, "%s", text);
    return true;
}
