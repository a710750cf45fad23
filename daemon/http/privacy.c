#include "daemon/http/privacy.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "hw/allocations/directory.h"
#include "wavegauge/text.h"

/* systemd gives a service a /proc of its own, without hidepid, so this reads the mounts of PID 1.
 */
static bool proc_hides_processes(const char *root)
{
    char path[PATH_MAX];
    bool hides = false;

    wg_text_format(path, sizeof(path), "%s/proc/1/mounts", root);
    FILE *mounts = setmntent(path, "re");
    if (!mounts) {
        if (errno != ENOENT)
            return true;

        /* On a real /proc, PID 1 is missing only if it is hidden from us too. */
        wg_text_format(path, sizeof(path), "%s/proc/self/mounts", root);
        return access(path, F_OK) == 0;
    }

    /* The kernel lists the option only when it is on, and the last mount covers the others. */
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        if (strcmp(mount->mnt_dir, "/proc") == 0)
            hides = hasmntopt(mount, "hidepid") != NULL;
    }
    endmntent(mounts);
    return hides;
}

const char *wg_privacy_reason(const char *root, const char *allocations)
{
    char marker[PATH_MAX];

    root = root ? root : "";
    if (allocations)
        wg_text_format(marker, sizeof(marker), "%s/private", allocations);
    else
        wg_text_format(marker, sizeof(marker), "%s/" WG_ALLOCATION_DIRECTORY "/private", root);

    if (access(marker, F_OK) == 0)
        return "the allocation directory has a file named private";
    return proc_hides_processes(root) ? "/proc is mounted with hidepid" : NULL;
}
