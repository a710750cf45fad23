#include "wavegauge/failure.h"

#include "wavegauge/log.h"
#include "wavegauge/text.h"

void wg_failure_note(struct wg_failure *failure, int error, const char *directory, const char *name)
{
    bool named = name && *name;

    if (failure->error != 0) {
        wg_log(WG_LOG_DEBUG, "a further failure: /%s%s%s: %s", directory, named ? "/" : "",
               named ? name : "", wg_error_text(error));
        return;
    }

    failure->error = error;
    wg_text_format(failure->path, sizeof(failure->path), "%s%s%s", directory, named ? "/" : "",
                   named ? name : "");
}
