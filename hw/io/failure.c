#include "wavegauge/failure.h"

#include "wavegauge/text.h"

void wg_failure_note(struct wg_failure *failure, int error, const char *directory, const char *name)
{
    bool named = name && *name;

    if (failure->error != 0)
        return;

    failure->error = error;
    wg_text_format(failure->path, sizeof(failure->path), "%s%s%s", directory, named ? "/" : "",
                   named ? name : "");
}
