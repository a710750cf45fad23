#include "cli/clients/kubelet/pod_uids.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define LONGEST_UID 64

static bool is_uid(const char *text)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF-");

    return length > 0 && length <= LONGEST_UID && text[length] == '\0';
}

/* Its birth where the file system records that, since clearing an old pod's logs modifies it. */
static double made_at(DIR *parent, const char *name)
{
    struct statx status;

    if (statx(dirfd(parent), name, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_MTIME, &status) < 0)
        return 0;

    struct statx_timestamp when =
        status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    return (double)when.tv_sec + wg_seconds(when.tv_nsec);
}

int wg_pod_uids_read(const char *root, const json_t *ended, json_t **ret)
{
    char path[PATH_MAX];

    wg_text_format(path, sizeof(path), "%s/" WG_POD_LOGS, root);
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;

    json_auto_t *times = json_object();
    json_t *uids = json_object();
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *joint = strrchr(entry->d_name, '_');
        char pod[NAME_MAX + 1];

        if (!joint || !is_uid(joint + 1) || json_object_get(ended, joint + 1))
            continue;
        wg_span_copy((struct wg_span){ entry->d_name, (size_t)(joint - entry->d_name) }, pod,
                     sizeof(pod));

        double made = made_at(directory, entry->d_name);
        if (made >= json_real_value(json_object_get(times, pod))) {
            json_object_set_new(times, pod, json_real(made));
            json_object_set_new(uids, pod, json_string(joint + 1));
        }
    }
    closedir(directory);

    *ret = uids;
    return 0;
}
