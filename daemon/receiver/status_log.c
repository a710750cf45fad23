#include "daemon/receiver/status_log.h"

#include "daemon/model/names.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* A problem that comes and goes must not fill the journal. */
#define SAME_PROBLEM_GAP_NS (600 * WG_SECOND)
#define OTHER_PROBLEM_GAP_NS (10 * WG_SECOND)

_Static_assert(WG_CAUSE_COUNT <= 64, "causes_explained has a bit for each");

static uint64_t hash_of(const struct wg_collector_state *state)
{
    return wg_mix(state->cause) + wg_text_hash(state->detail ? state->detail : "");
}

static void say(enum wg_log_level level, const struct wg_collector_state *state, const char *text)
{
    const char *gpu = state->gpu ? state->gpu->record.pci : NULL;
    const char *collector = wg_collector_name(state->collector);

    wg_log_about(level, gpu, collector, "%s%s%s: %s", collector, gpu ? " on " : "", gpu ? gpu : "",
                 text);
}

static void explain(const struct wg_status_log *status_log, enum wg_log_level level,
                    const struct wg_collector_state *state)
{
    const struct wg_cause_info *cause = wg_cause_describe(state->cause);
    const char *remedy = wg_cause_remedy(state->cause, status_log->in_pod);
    char text[768];

    wg_text_format(text, sizeof(text), "%s: %s%s%s%s.%s%s", wg_status_name(cause->status),
                   cause->reason, state->detail ? " (" : "", state->detail ? state->detail : "",
                   state->detail ? ")" : "", remedy ? " " : "", remedy ? remedy : "");
    say(level, state, text);
}

static void report_problem(const struct wg_status_log *status_log,
                           struct wg_logged_collector *logged,
                           const struct wg_collector_state *state, uint64_t now_ns)
{
    if (logged->ongoing == state->cause && logged->ongoing_was_logged)
        return;

    uint64_t problem = hash_of(state);
    uint64_t gap_ns = problem == logged->problem ? SAME_PROBLEM_GAP_NS : OTHER_PROBLEM_GAP_NS;

    logged->ongoing = state->cause;
    logged->ongoing_was_logged = logged->problem == 0 || now_ns - logged->problem_ns >= gap_ns;
    if (logged->ongoing_was_logged) {
        explain(status_log, state->cause == WG_CAUSE_STUCK ? WG_LOG_ERROR : WG_LOG_WARN, state);
        logged->problem = problem;
        logged->problem_ns = now_ns;
    }
}

void wg_status_log_collector(struct wg_status_log *status_log,
                             const struct wg_collector_state *state, uint64_t now_ns)
{
    struct wg_logged_collector *logged =
        &status_log
             ->collector_states[state->gpu ? 1 + state->gpu->record.gpu : 0][state->collector];
    const struct wg_cause_info *cause = wg_cause_describe(state->cause);
    uint64_t bit = UINT64_C(1) << state->cause;

    if (cause->status == WG_STATUS_DENIED || cause->status == WG_STATUS_ERROR ||
        cause->status == WG_STATUS_STUCK) {
        report_problem(status_log, logged, state, now_ns);
        return;
    }

    if (logged->ongoing != WG_CAUSE_NONE && state->cause == WG_CAUSE_NONE) {
        if (logged->ongoing_was_logged)
            say(WG_LOG_INFO, state, "works again");
        logged->ongoing = WG_CAUSE_NONE;
    }

    if (logged->causes_explained & bit || (state->cause == WG_CAUSE_NONE && !state->detail))
        return;
    logged->causes_explained |= bit;

    /* A reset is told once for its GPU, and not for each collector. */
    if (state->cause == WG_CAUSE_NONE)
        say(WG_LOG_INFO, state, state->detail);
    else
        explain(status_log,
                cause->remedy && state->cause != WG_CAUSE_RESETTING ? WG_LOG_INFO : WG_LOG_DEBUG,
                state);
}

static bool is_up(unsigned state)
{
    return state == WG_GPU_ACTIVE || state == WG_GPU_SUSPENDED;
}

void wg_status_log_gpus(struct wg_status_log *status_log, const struct wg_model *model)
{
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address) {
        uint8_t *logged = &status_log->gpu_states[gpu->record.gpu];

        if (isnan(gpu->state) || gpu->state == *logged)
            continue;

        uint8_t state = (uint8_t)gpu->state;
        wg_log_about(!is_up(state)    ? WG_LOG_WARN
                     : is_up(*logged) ? WG_LOG_DEBUG
                                      : WG_LOG_INFO,
                     gpu->record.pci, NULL, "GPU %s is %s", gpu->record.pci,
                     wg_gpu_state_names[state]);
        *logged = state;
    }
}
