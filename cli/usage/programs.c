#include "cli/usage/programs.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "wavegauge/text.h"

static const struct {
    const char *name;
    const char *installed_in; /* relative to the other program's directory */
} programs[] = {
    [WG_PROGRAM_MAIN] = { "wavegauge", WG_CLIENT_TO_MAIN },
    [WG_PROGRAM_CLIENT] = { "wavegauge-client", WG_MAIN_TO_CLIENT },
};

int wg_program_path(enum wg_program program, char ret[PATH_MAX])
{
    const char *name = programs[program].name;
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return -errno;

    const char *directory = dirname(self);
    if (wg_text_format(ret, PATH_MAX, "%s/%s", directory, name) && access(ret, F_OK) == 0)
        return 0;
    if (!wg_text_format(ret, PATH_MAX, "%s/%s/%s", directory, programs[program].installed_in, name))
        return -ENAMETOOLONG;
    return 0;
}
