/* The command `run`: launches a command, watches it on a thread, and reports. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/run/hang.h"
#include "cli/run/launch.h"
#include "cli/run/report.h"
#include "daemon/sampler/threading.h"
#include "wavegauge/json_build.h"
#include "wavegauge/text.h"

/* The kernels' samples take the rest of 1% of a core. */
#define BUDGET 0.006

/* A report counts as complete only if a poll has seen the node before the command's queues. */
#define FIRST_POLL_GAP_NS (10 * WG_MILLISECOND)

#define BLIND_WARNING_NS (30 * WG_SECOND)
#define GRACE_NS (10 * WG_SECOND)
#define GRACE_STEP_NS (50 * WG_MILLISECOND)
#define REPORT_WITHIN_NS (5 * WG_SECOND)

static struct settings {
    uint64_t hang_ns; /* 0 without --kill-on-hang */
    const char *output;
    bool json;
} settings;

static const struct wg_flag flags[] = {
    {
        .name = "--kill-on-hang",
        .help = "end the command after a hang this long (2m)",
        WG_TAKES_PERIOD,
        .field = offsetof(struct settings, hang_ns),
        .implied = "2m",
    },
    {
        .name = "--output",
        .help = "where the report goes (standard error)",
        WG_TAKES_FILE,
        .field = offsetof(struct settings, output),
    },
    WG_FORMAT_FLAG(offsetof(struct settings, json)),
    { 0 },
};

/* torchrun, srun, Open MPI and MPICH tell each rank how many they have started. */
static const char *const rank_counts[] = { "LOCAL_WORLD_SIZE", "SLURM_STEP_NUM_TASKS",
                                           "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS" };

struct run {
    const char *program;
    int output;
    struct wg_family family;
    struct wg_watch watch; /* the thread's own */

    /* The main thread sets these. */
    atomic_bool is_stopped, has_ended;
    struct wg_alarm alarm;

    /* The thread sets these, and `report` before `has_reported`. */
    atomic_bool is_hung, has_reported;
    struct wg_buffer report;
    struct wg_alarm report_alarm;
};

static void sleep_for(struct run *run, struct wg_alarm *alarm, uint64_t ns)
{
    struct wg_io *io = run->watch.io;

    wg_system_threading.sleep_until(&wg_system_threading, alarm, io, wg_io_now(io) + ns);
}

/* One write, so that the reports of several ranks do not mingle. */
static int write_whole(int fd, const struct wg_buffer *text)
{
    for (size_t done = 0; done < text->size;) {
        ssize_t count = write(fd, text->data + done, text->size - done);

        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return text->failed ? -ENOMEM : 0;
}

/* The inspection comes first, because the end of the job may take long or take us with it. */
static json_t *end_hung_command(struct run *run)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    json_t *inspection = wg_watch_inspect(&run->watch);

    run->is_hung = true;
    wg_buffer_printf(&text, "wavegauge: ending a hung job: no rank has worked for %.0f s or more\n",
                     wg_seconds(settings.hang_ns));
    wg_inspection_write_text(inspection, &text);
    if (settings.output || !settings.json)
        write_whole(STDERR_FILENO, &text);
    if (settings.output && !settings.json)
        wg_buffer_add(&run->report, text.data, text.size);
    wg_buffer_add_text(&run->report, settings.json ? "" : "\n");

    uint64_t until_ns = wg_io_now(run->watch.io) + GRACE_NS;
    wg_watch_signal(&run->watch, SIGTERM);
    wg_watch_signal(&run->watch, SIGCONT);
    while (wg_watch_signal(&run->watch, 0) > 0 && wg_io_now(run->watch.io) < until_ns)
        sleep_for(run, &run->alarm, GRACE_STEP_NS);
    while (wg_watch_signal(&run->watch, SIGKILL) > 0 &&
           wg_io_now(run->watch.io) < until_ns + WG_SECOND)
        sleep_for(run, &run->alarm, GRACE_STEP_NS);
    return inspection;
}

static void warn_of_blindness(const struct run *run, const struct wg_hang_timer *timer)
{
    static bool has_warned;
    const struct wg_watch *watch = &run->watch;
    const char *reason = watch->blindness;

    if (timer->blind_ns && wg_io_now(watch->io) - timer->blind_ns > BLIND_WARNING_NS)
        reason = "the queues of a rank cannot be read; under srun, put wavegauge run inside it";
    if (reason && !has_warned && (settings.output || !settings.json))
        dprintf(STDERR_FILENO, "wavegauge: --kill-on-hang may miss a hang: %s\n", reason);
    has_warned |= reason != NULL;
}

static void *watch_command(void *context)
{
    struct run *run = context;
    struct wg_watch *watch = &run->watch;
    struct wg_hang_timer timer = { .patience_ns = settings.hang_ns };
    json_t *hang = NULL;

    wg_watch_start(watch);
    for (uint64_t gap_ns = FIRST_POLL_GAP_NS; !run->has_ended;
         gap_ns = WG_MIN(gap_ns * 3 / 2, WG_SECOND)) {
        wg_watch_poll(watch);
        if (settings.hang_ns && !run->is_hung) {
            if (watch->output && wg_hang_timer_has_expired(&timer, watch, run->is_stopped))
                hang = end_hung_command(run);
            warn_of_blindness(run, &timer);
        }
        if (!run->has_ended)
            sleep_for(run, &run->alarm, gap_ns);
    }

    json_auto_t *report = wg_watch_report(watch, run->program, hang);
    if (settings.json) {
        wg_json_write(json_incref(report), &run->report);
        wg_buffer_add_text(&run->report, "\n");
    } else {
        wg_watch_report_write_text(report, &run->report);
    }
    run->has_reported = true;
    wg_alarm_ring(&run->report_alarm);
    return NULL;
}

static void start(void *context, pid_t command)
{
    struct run *run = context;

    run->family.ancestor = (uint32_t)getpid();
    wg_text_format(run->family.id, sizeof(run->family.id), "%d", command);

    int r = wg_thread_start(watch_command, run, 0);
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "cannot watch %s: %s", run->program, wg_error_text(r));
        run->has_reported = true;
    }
}

static void set_stopped(void *context, bool is_stopped)
{
    ((struct run *)context)->is_stopped = is_stopped;
}

static int finish(void *context, int status)
{
    struct run *run = context;
    uint64_t until_ns =
        wg_io_now(run->watch.io) + REPORT_WITHIN_NS + (run->is_hung ? GRACE_NS + WG_SECOND : 0);

    run->has_ended = true;
    wg_alarm_ring(&run->alarm);
    while (!run->has_reported && wg_io_now(run->watch.io) < until_ns)
        sleep_for(run, &run->report_alarm, WG_SECOND);

    int r = run->has_reported ? write_whole(run->output, &run->report) : -ETIMEDOUT;
    if (settings.output && close(run->output) < 0 && r == 0)
        r = -errno;
    if (r < 0)
        wg_log(WG_LOG_ERROR, "cannot write the report of %s: %s", run->program, wg_error_text(r));
    return run->is_hung ? W_EXITCODE(WG_EXIT_HUNG, 0) : status;
}

/* A rank must not be ended while it waits for another that works. */
static uint32_t find_launcher(void)
{
    uint32_t launcher = 0;
    struct wg_io *io;

    if (!settings.hang_ns || wg_io_live_new("/", &io) < 0)
        return 0;
    for (size_t i = 0; launcher == 0 && i < WG_ARRAY_LEN(rank_counts); i++) {
        const char *count = getenv(rank_counts[i]);

        if (count && strcmp(count, "1") != 0)
            launcher = wg_family_find_setter(io, (uint32_t)getpid(), rank_counts[i]);
    }
    wg_io_free(io);
    return launcher;
}

/* A message must not go into a file of ours that has taken the place of a closed stream. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

static int run_command(const struct wg_invocation *invocation)
{
    static struct run run = { .output = STDERR_FILENO };
    char *const *words = invocation->line->words;
    struct wg_io *io = invocation->io;

    if (settings.hang_ns && wg_flag_set_period(&(uint64_t){ 0 }, words[0])) {
        wg_log(WG_LOG_ERROR, "write --kill-on-hang=%s, with an equals sign", words[0]);
        return WG_EXIT_CANNOT_START;
    }

    /* Ranks that were given one file all append to it. */
    occupy_closed_streams();
    if (settings.output)
        run.output =
            open(settings.output, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOCTTY | O_CLOEXEC,
                 DEFFILEMODE);
    if (run.output < 0) {
        wg_log(WG_LOG_ERROR, "cannot write to %s: %s", settings.output, wg_error_text(-errno));
        return WG_EXIT_CANNOT_START;
    }

    /* The sampler would list all that only root may read. */
    if (invocation->line->log_level != WG_LOG_DEBUG)
        wg_log_setup(WG_LOG_ERROR);

    run.program = words[0];
    run.family = (struct wg_family){ .launcher = find_launcher(), .uid = getuid() };
    wg_text_format(run.family.token, sizeof(run.family.token), "%016llx",
                   (unsigned long long)wg_mix(io->ops->clock_ns(io, WG_CLOCK_WALL) +
                                              wg_mix((uint64_t)getpid())));
    (void)setenv(WG_FAMILY_VARIABLE, run.family.token, true);

    run.watch = (struct wg_watch){ io, &run.family, *invocation->config };
    if (run.watch.config.budget == wg_config_default().budget)
        run.watch.config.budget = BUDGET;
    wg_launch(words, &(struct wg_launch_observer){ start, set_stopped, finish, &run });
}

const struct wg_command wg_run_command = {
    .reach = WG_READS_FILES,
    .flags = flags,
    .settings = &settings,
    .run = run_command,
};
