#include "cli/clients/kubelet/complaints.h"

#include <stdarg.h>
#include <stdio.h>

#include "cli/clients/kubelet/clock.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define MEMORY_NS (600 * WG_SECOND)

static bool is_news(struct wg_complaints *complaints, const char *text)
{
    const size_t count = WG_ARRAY_LEN(complaints->recent);
    uint64_t now_ns = wg_monotonic_ns();
    uint64_t hash = wg_text_hash(text);
    size_t vacant = count;

    for (size_t i = 0; i < count; i++) {
        if (complaints->recent[i].until_ns <= now_ns) {
            vacant = i;
        } else if (complaints->recent[i].hash == hash) {
            complaints->recent[i].until_ns = now_ns + MEMORY_NS;
            return false;
        }
    }
    if (vacant == count)
        return false;

    complaints->recent[vacant].hash = hash;
    complaints->recent[vacant].until_ns = now_ns + MEMORY_NS;
    return true;
}

bool wg_complain(struct wg_complaints *complaints, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    if (!is_news(complaints, text))
        return false;
    wg_log(WG_LOG_WARN, "%s", text);
    return true;
}
