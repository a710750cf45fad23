#include "daemon/http/audience.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "hw/allocations/directory.h"
#include "wavegauge/log.h"
#include "wavegauge/socket_peer.h"
#include "wavegauge/text.h"

bool wg_audience_admits(const struct wg_audience *audience, const struct sockaddr *address)
{
    struct wg_networks networks = audience->options->allow;

    if (networks.count == 0)
        wg_networks_add(&networks, WG_PRIVATE_NETWORKS);
    return wg_networks_contain(&networks, address);
}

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

/* Returns the reason why jobs are private, or NULL if ps and squeue show them to every user. */
static const char *find_privacy_reason(const struct wg_http_options *options)
{
    const char *root = options->root ? options->root : "";
    char marker[PATH_MAX];

    if (options->allocations)
        wg_text_format(marker, sizeof(marker), "%s/private", options->allocations);
    else
        wg_text_format(marker, sizeof(marker), "%s/" WG_ALLOCATION_DIRECTORY "/private", root);

    if (access(marker, F_OK) == 0)
        return "the allocation directory has a file named private";
    return proc_hides_processes(root) ? "/proc is mounted with hidepid" : NULL;
}

/* A site can change its mind while we run: by a remount, or with its first job. */
static bool jobs_are_private(struct wg_audience *audience, uint64_t now_ns)
{
    if (now_ns >= audience->next_check_ns) {
        const char *reason = find_privacy_reason(audience->options);

        if (reason && !audience->privacy_reason)
            wg_log(WG_LOG_INFO,
                   "jobs are private, since %s: to see them all, Prometheus needs a password, a "
                   "client certificate, or another machine's address in --web.allow",
                   reason);
        audience->privacy_reason = reason;
        audience->next_check_ns = now_ns + WG_SECOND;
    }
    return audience->privacy_reason != NULL;
}

bool wg_audience_restricts(struct wg_audience *audience, int fd, const struct sockaddr *address,
                           uint64_t now_ns, struct wg_viewer *ret)
{
    const struct wg_http_options *options = audience->options;

    if (!options->is_local && !jobs_are_private(audience, now_ns))
        return false;

    ret->uid = WG_NO_UID;
    int r = wg_socket_peer_uid(fd, &ret->uid);
    if (r == 0)
        return ret->uid != 0 && ret->uid != geteuid();

    /* The default networks include the login nodes, so only the operator's own list earns trust. */
    bool is_remote = r == -ENOENT && !options->is_local && !wg_address_is_loopback(address);
    return !is_remote || options->allow.count == 0;
}
