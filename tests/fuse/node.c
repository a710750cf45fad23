/* Usage: fuse_node DIRECTORY HQDS
 *
 * Mounts a node of three MI308X on DIRECTORY. The mount is in a namespace of this process's own, so
 * it cannot be left behind; others reach it through /proc/PID/root. Each line of standard input is
 * a command, and its end is this program's. A line of JSON follows the mount and each command.
 *
 *     fail PATTERN ERRNO    reads of the files that match give this error
 *     block PATTERN         reads of them do not return
 *     clear                 undoes both
 *     report                does nothing */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "tests/fuse/file_system.h"
#include "tests/support/faults.h"
#include "tests/support/harm.h"
#include "wavegauge/text.h"

#define CANNOT_MOUNT 77

/* Not even SIGKILL ends a blocked reader, so no block may last for ever. */
#define LONGEST_BLOCK_SECONDS 120

/* The first is the process of the capture, whose five queues have the same doorbells as these. */
static const struct wg_sim_process processes[] = {
    { .pid = 94314,
      .comm = "streams",
      .work = { { WG_SIM_COMPUTE, .queues = 5, .load = 0.1, .backlog_packets = 9 } } },
    { .pid = 94400, .comm = "other", .work = { { WG_SIM_COMPUTE, .gpu = 1, .load = 0.25 } } },
};

/* The first GPU has lost its VRAM once, which only a DRM query tells. */
static const struct wg_sim_scenario scenario = {
    .kernel = WG_SIM_LINUX_6_12,
    .gpus = { { WG_SIM_MI308X, .busy = 0.5, .reset = { 0, 1 } },
              { WG_SIM_MI308X, .busy = 0.25 },
              { WG_SIM_MI308X } },
    WG_SIM_PROCESSES(processes),
};

struct node {
    struct wg_served served;
    struct wg_harm *harm;
    struct wg_faults *faults;
    pthread_cond_t cleared;
    unsigned blocked;
    char pattern[WG_PATH_SIZE];
};

static void block(void *context, const char *path)
{
    struct node *node = context;
    struct timespec deadline = { .tv_sec = time(NULL) + LONGEST_BLOCK_SECONDS };

    (void)path;
    node->blocked++;
    while (node->pattern[0] &&
           pthread_cond_timedwait(&node->cleared, &node->served.lock, &deadline) == 0)
        continue;
    node->blocked--;
}

static void obey(struct node *node, char *line)
{
    const char *verb = strsep(&line, " \n");
    const char *pattern = strsep(&line, " \n");
    struct wg_fault fault = { node->pattern, .hook = block, .context = node };

    pthread_mutex_lock(&node->served.lock);
    if (strcmp(verb, "report") != 0) {
        wg_faults_clear(node->faults);
        wg_text_copy(node->pattern, sizeof(node->pattern), pattern ? pattern : "");
        pthread_cond_broadcast(&node->cleared);
        if (strcmp(verb, "fail") == 0 && line)
            fault = (struct wg_fault){ node->pattern, WG_FAULT_READ_ERROR, strtol(line, NULL, 10) };
        if (node->pattern[0])
            wg_faults_add(node->faults, fault);
    }
    printf("{\"harm\": \"%s\", \"writers\": %u, \"drm_queries\": %u, \"captured_reads\": %u, "
           "\"blocked\": %u}\n",
           wg_harm_report(node->harm)->first, node->served.writers, node->served.drm_queries,
           node->served.captured_reads, node->blocked);
    pthread_mutex_unlock(&node->served.lock);
    (void)fflush(stdout);
}

static void *serve(void *fuse)
{
    fuse_loop_mt(fuse, &(struct fuse_loop_config){ .max_idle_threads = 16 });
    return NULL;
}

static int build(struct node *node, const char *hqds)
{
    int r = wg_captured_load(hqds, &node->served.captured);

    if (r == 0)
        r = wg_sim_new(&scenario, WG_SIM_REAL_TIME, &node->served.sim);
    if (r < 0)
        return r;

    node->harm = wg_harm_new(node->served.sim);
    node->faults = node->harm ? wg_faults_new(wg_harm_io(node->harm), node->served.sim) : NULL;
    if (!node->faults)
        return -ENOMEM;
    node->served.io = wg_faults_io(node->faults);
    return 0;
}

int main(int argc, char **argv)
{
    static struct node node = { .served.lock = PTHREAD_MUTEX_INITIALIZER,
                                .cleared = PTHREAD_COND_INITIALIZER };
    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);
    pthread_t thread;

    int r = argc == 3 ? build(&node, argv[2]) : -EINVAL;
    if (r < 0) {
        (void)fprintf(stderr, "fuse_node DIRECTORY HQDS: %s\n", wg_error_text(r));
        return EXIT_FAILURE;
    }
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return CANNOT_MOUNT;

    struct fuse *fuse =
        fuse_new(&arguments, &wg_served_operations, sizeof(wg_served_operations), &node.served);
    if (!fuse || fuse_mount(fuse, argv[1]) < 0 || pthread_create(&thread, NULL, serve, fuse) != 0)
        _exit(CANNOT_MOUNT);

    obey(&node, (char[]){ "report" });
    for (char line[WG_PATH_SIZE]; fgets(line, sizeof(line), stdin);)
        obey(&node, line);

    /* Closing the connection fails every read that still waits. */
    _exit(EXIT_SUCCESS);
}
