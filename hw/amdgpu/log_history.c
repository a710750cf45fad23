#include "hw/amdgpu/log_history.h"

#include <string.h>

#include "wavegauge/text.h"

/* A working MES times out a few times a day, two or three times within seconds. A dead one does so
 * every few seconds until its ring is full, and after that whenever it is given a command. */
#define DEAD_MES_NS (60 * WG_SECOND)
#define MES_TIMEOUT_GAP_NS (30 * WG_SECOND)
#define MES_FULL_GAP_NS (600 * WG_SECOND)

/* How far apart the lines of one incident can be. */
#define HANG_GAP_NS (60 * WG_SECOND)
#define PCIE_GAP_NS (120 * WG_SECOND)
#define RESET_GAP_NS (600 * WG_SECOND)
#define TRACE_GAP_NS (5 * WG_SECOND)

/* This is AMDGPU_RESET_SRC_USER in amdgpu_reset.h. */
#define RESET_SOURCE_USER 5

#define FAULT(name) (1U << WG_LOGGED_##name)
#define MES_AND_TASKS (FAULT(DEAD_MES) | FAULT(BLOCKED_TASK))
#define MENDED_BY_RESET                                                                            \
    (MES_AND_TASKS | FAULT(LOST) | FAULT(RESET_FAILED) | FAULT(RESUME_FAILED) |                    \
     FAULT(PCIE_FAILED) | FAULT(UNRECOVERED_HANG) | FAULT(NO_ANSWER))
#define MENDED_BY_REBIND (MENDED_BY_RESET | FAULT(HALTED) | FAULT(FATAL_ERROR) | FAULT(POISON))
#define BAD_PAGES (FAULT(BAD_PAGE_LIMIT) | FAULT(BAD_PAGES_HIGH))

/* The lines that are a fault by themselves. */
static const unsigned faults_of_line[WG_LINE_KIND_COUNT] = {
    [WG_LINE_LOST] = FAULT(LOST),
    [WG_LINE_RESET_FAILED] = FAULT(RESET_FAILED),
    [WG_LINE_RESUME_FAILED] = FAULT(RESUME_FAILED),
    [WG_LINE_PCIE_FAILED] = FAULT(PCIE_FAILED),
    [WG_LINE_NO_ANSWER] = FAULT(NO_ANSWER),
    [WG_LINE_HALTED] = FAULT(HALTED),
    [WG_LINE_FATAL_ERROR] = FAULT(FATAL_ERROR),
    [WG_LINE_POISON_CONSUMED] = FAULT(POISON),
    [WG_LINE_BAD_PAGE_LIMIT] = FAULT(BAD_PAGE_LIMIT),
    [WG_LINE_BAD_PAGES_HIGH] = FAULT(BAD_PAGES_HIGH),
};

static bool is_within(uint64_t earlier_ns, uint64_t wall_ns, uint64_t gap_ns)
{
    return earlier_ns != 0 && wall_ns - earlier_ns <= gap_ns;
}

/* Returns whether one of the faults is new. */
static bool raise_faults(struct wg_gpu_history *gpu, unsigned faults, uint64_t wall_ns)
{
    bool is_new = false;

    for (size_t i = 0; i < WG_LOGGED_FAULT_COUNT; i++) {
        if (faults >> i & 1 && gpu->state.since_wall_ns[i] == 0) {
            gpu->state.since_wall_ns[i] = wall_ns;
            is_new = true;
        }
    }
    return is_new;
}

static void mend(struct wg_gpu_history *gpu, unsigned faults)
{
    for (size_t i = 0; i < WG_LOGGED_FAULT_COUNT; i++)
        if (faults >> i & 1)
            gpu->state.since_wall_ns[i] = 0;
    gpu->state.mended |= faults;
    if (faults & FAULT(DEAD_MES))
        gpu->hang_ns = gpu->frozen_ns = gpu->last_mes_timeout_ns = 0;
    if (faults & FAULT(FATAL_ERROR))
        gpu->state.fatal_errors = 0;
}

/* A wording that repeats keeps its first line and its latest, so a flood pushes nothing out. */
static void keep(struct wg_gpu_history *gpu, const struct wg_kept_line *line)
{
    size_t dropped = gpu->line_count == WG_MAX_LOG_LINES ? 0 : WG_MAX_LOG_LINES;

    for (size_t i = 0, repeats = 0; i < gpu->line_count; i++)
        if (gpu->lines[i].wording == line->wording && ++repeats == 2)
            dropped = i;
    if (dropped < gpu->line_count)
        memmove(&gpu->lines[dropped], &gpu->lines[dropped + 1],
                (--gpu->line_count - dropped) * sizeof(*line));

    gpu->lines[gpu->line_count++] = *line;
    gpu->lines_changed = true;
}

static struct wg_kept_line redact(const struct wg_kernel_line *line, uint64_t wall_ns)
{
    struct wg_kept_line kept = { .record.wall_ns = wall_ns, .wording = line->wording };

    wg_kernel_line_redact(line, kept.record.text, sizeof(kept.record.text));
    return kept;
}

/* Returns NULL if the address is not known to be an AMD GPU's. */
static struct wg_gpu_history *find(const struct wg_log_history *history, const char *pci)
{
    for (size_t i = 0; i < history->count; i++)
        if (strcmp(history->gpus[i]->state.pci, pci) == 0)
            return history->gpus[i];
    return NULL;
}

static struct wg_gpu_history *find_or_add(struct wg_log_history *history, const char *pci)
{
    struct wg_gpu_history *gpu = find(history, pci);

    if (gpu || history->count == WG_ARRAY_LEN(history->gpus))
        return gpu;

    gpu = calloc(1, sizeof(*gpu));
    history->failed |= !gpu;
    if (gpu) {
        wg_text_copy(gpu->state.pci, sizeof(gpu->state.pci), pci);
        history->gpus[history->count++] = gpu;
    }
    return gpu;
}

void wg_log_history_release(struct wg_log_history *history)
{
    while (history->count > 0)
        free(history->gpus[--history->count]);
}

void wg_log_history_note_binding(struct wg_log_history *history, const char *pci, uint64_t binding)
{
    struct wg_gpu_history *gpu = find_or_add(history, "") ? find_or_add(history, pci) : NULL;

    if (!gpu || gpu->binding == binding)
        return;

    /* Once the log has reported the rebind, the faults that remain are the new binding's. */
    if (gpu->binding != 0 && !gpu->bound_logged)
        mend(gpu, MENDED_BY_REBIND);
    gpu->binding = binding;
    gpu->bound_logged = false;
}

/* Returns the GPU that the line is about, or the node, or NULL for another device. */
static struct wg_gpu_history *find_subject(struct wg_log_history *history,
                                           const struct wg_kernel_line *line, uint64_t wall_ns)
{
    bool is_recovery = line->kind >= WG_LINE_PCIE_FROZEN && line->kind <= WG_LINE_PCIE_RECOVERED;

    if (line->pci[0] != '\0')
        return line->from_driver ? find_or_add(history, line->pci) : find(history, line->pci);
    if (is_recovery && is_within(history->pcie_error_ns, wall_ns, PCIE_GAP_NS))
        return history->pcie_reporter;
    return history->gpus[history->count == 2 ? 1 : 0];
}

static bool take_trace_line(struct wg_log_history *history, const struct wg_kernel_line *line,
                            uint64_t wall_ns)
{
    struct wg_gpu_history *node = history->gpus[0];
    struct wg_kept_line kept = redact(line, wall_ns);
    bool in_trace = is_within(history->trace.record.wall_ns, wall_ns, TRACE_GAP_NS);

    if (line->kind == WG_LINE_TRACE_ENDS) {
        history->trace.record.wall_ns = 0;
        return in_trace;
    }
    if (line->kind != WG_LINE_DRIVER_FRAME) {
        history->trace = kept;
        history->trace_fault =
            line->kind == WG_LINE_TASK_BLOCKED ? WG_LOGGED_BLOCKED_TASK : WG_LOGGED_OOPS;
        history->trace_has_driver = line->kind == WG_LINE_DRIVER_BUG;
        if (history->trace_has_driver) {
            keep(node, &kept);
            raise_faults(node, FAULT(OOPS), wall_ns);
        }
        return true;
    }
    if (!in_trace)
        return false;

    if (!history->trace_has_driver)
        keep(node, &history->trace);
    history->trace_has_driver = true;
    keep(node, &kept);
    return raise_faults(node, 1U << history->trace_fault, wall_ns);
}

/* The port's line does not say below which device the recovery failed. A GPU that was never frozen
 * goes on working, so the failure is the fault of those that were. */
static bool take_port_failure(struct wg_log_history *history, const struct wg_kernel_line *line,
                              uint64_t wall_ns)
{
    struct wg_kept_line kept = redact(line, wall_ns);
    bool matters = false;

    for (size_t i = 0; i < history->count; i++) {
        if (is_within(history->gpus[i]->frozen_ns, wall_ns, PCIE_GAP_NS)) {
            keep(history->gpus[i], &kept);
            matters |= raise_faults(history->gpus[i], FAULT(PCIE_FAILED), wall_ns);
        }
    }
    return matters;
}

static void take_reset_line(struct wg_log_history *history, struct wg_gpu_history *gpu,
                            const struct wg_kernel_line *line, uint64_t wall_ns)
{
    bool goes_on = is_within(gpu->last_reset_line_ns, wall_ns, RESET_GAP_NS) &&
                   line->kind != WG_LINE_RESET_BEGINS &&
                   (gpu->last_reset_line == WG_LINE_RESET_BEGINS ||
                    (line->kind == WG_LINE_RESET_ENDS_BADLY && gpu->last_reset_line != line->kind));

    if (!goes_on) {
        gpu->state.reset_wall_ns = wall_ns;
        gpu->state.reset_origin = line->kind != WG_LINE_RESET_BEGINS  ? WG_RESET_OF_HIVE
                                  : line->number == RESET_SOURCE_USER ? WG_RESET_BY_ROOT
                                                                      : WG_RESET_OWN;
    }
    if (line->kind == WG_LINE_RESET_SUCCEEDED) {
        mend(gpu, MENDED_BY_RESET);
        mend(history->gpus[0], MES_AND_TASKS);
    }

    /* If this GPU has just logged its own success, the failure was another's. */
    if (line->kind == WG_LINE_RESET_ENDS_BADLY &&
        !(goes_on && gpu->last_reset_line == WG_LINE_RESET_SUCCEEDED))
        raise_faults(gpu, FAULT(RESET_FAILED), wall_ns);
    gpu->last_reset_line = line->kind;
    gpu->last_reset_line_ns = wall_ns;
}

static bool take_mes_timeout(struct wg_gpu_history *gpu, uint64_t gap_ns, uint64_t wall_ns)
{
    bool was_dead = gpu->state.since_wall_ns[WG_LOGGED_DEAD_MES] != 0;

    if (!is_within(gpu->last_mes_timeout_ns, wall_ns, gap_ns))
        gpu->first_mes_timeout_ns = wall_ns;
    gpu->last_mes_timeout_ns = wall_ns;
    if (wall_ns - gpu->first_mes_timeout_ns >= DEAD_MES_NS)
        raise_faults(gpu, FAULT(DEAD_MES), wall_ns);
    return !was_dead;
}

/* A probe speaks of bad pages before it logs its success, so that line mends them only if the probe
 * was silent. The board has then been swapped, or the limit lifted. */
static void take_bound(struct wg_log_history *history, struct wg_gpu_history *gpu)
{
    mend(gpu, MENDED_BY_REBIND | (gpu->pages_unconfirmed ? BAD_PAGES : 0));
    mend(history->gpus[0], MENDED_BY_REBIND);
    gpu->state.covers_binding = gpu->bound_logged = true;
}

/* Handles the lines that mean something only together with others. Returns whether it matters. */
static bool take_in_context(struct wg_log_history *history, struct wg_gpu_history *gpu,
                            const struct wg_kernel_line *line, uint64_t wall_ns)
{
    switch (line->kind) {
    case WG_LINE_BOUND:
        take_bound(history, gpu);
        return true;
    case WG_LINE_UNBOUND:
        gpu->pages_unconfirmed = true;
        return true;
    case WG_LINE_BAD_PAGE_LIMIT:
    case WG_LINE_BAD_PAGES_HIGH:
        if (gpu->pages_unconfirmed)
            mend(gpu, BAD_PAGES & ~faults_of_line[line->kind]);
        gpu->pages_unconfirmed = false;
        return true;
    case WG_LINE_LIMIT_RAISED:
        mend(gpu, BAD_PAGES);
        return true;
    case WG_LINE_RESET_BEGINS:
    case WG_LINE_RESET_SUCCEEDED:
    case WG_LINE_RESET_FAILED:
    case WG_LINE_RESET_ENDS_BADLY:
        take_reset_line(history, gpu, line, wall_ns);
        return true;
    case WG_LINE_FATAL_ERROR:
        gpu->state.fatal_errors++;
        gpu->hang_ns = wall_ns;
        return true;
    case WG_LINE_HANG:
    case WG_LINE_RING_TIMEOUT:
    case WG_LINE_PREEMPTION_FAILURE:
    case WG_LINE_PREEMPTION_GOES_ON:
        gpu->hang_ns = wall_ns;
        return gpu->state.since_wall_ns[WG_LOGGED_UNRECOVERED_HANG] == 0;
    case WG_LINE_RING_RECOVERED:
        gpu->hang_ns = 0;
        return true;
    case WG_LINE_RECOVERY_DISABLED:
        /* Some drivers also say this as they load. In 6.1 the hang's own line names no GPU. */
        return (is_within(gpu->hang_ns, wall_ns, HANG_GAP_NS) ||
                is_within(history->gpus[0]->hang_ns, wall_ns, HANG_GAP_NS)) &&
               raise_faults(gpu, FAULT(UNRECOVERED_HANG), wall_ns);
    case WG_LINE_MES_TIMEOUT:
        return take_mes_timeout(gpu, MES_TIMEOUT_GAP_NS, wall_ns);
    case WG_LINE_MES_FULL:
        return take_mes_timeout(gpu, MES_FULL_GAP_NS, wall_ns);
    case WG_LINE_PCIE_ERROR:
        history->pcie_reporter = gpu;
        history->pcie_error_ns = wall_ns;
        return true;
    case WG_LINE_PCIE_FROZEN:
        gpu->frozen_ns = wall_ns;
        return true;
    case WG_LINE_PCIE_RECOVERED:
        mend(gpu, MENDED_BY_RESET);
        return true;
    default:
        return false;
    }
}

/* The other lines say how jobs use a GPU, and nothing of its health. */
static bool is_worth_keeping(enum wg_line_kind kind)
{
    return kind != WG_LINE_PROCESS && kind != WG_LINE_OVERSUBSCRIPTION &&
           kind != WG_LINE_SDMA_EXHAUSTED;
}

bool wg_log_history_add(struct wg_log_history *history, const struct wg_kernel_line *line,
                        uint64_t wall_ns)
{
    wall_ns = WG_MAX(wall_ns, 1);
    if (!is_worth_keeping(line->kind) || !find_or_add(history, ""))
        return false;
    if (line->kind >= WG_LINE_DRIVER_BUG)
        return take_trace_line(history, line, wall_ns);
    if (line->kind == WG_LINE_PORT_FAILED)
        return take_port_failure(history, line, wall_ns);

    size_t known = history->count;
    struct wg_gpu_history *gpu = find_subject(history, line, wall_ns);
    if (!gpu)
        return false;

    struct wg_kept_line kept = redact(line, wall_ns);
    keep(gpu, &kept);

    bool matters = take_in_context(history, gpu, line, wall_ns);
    return raise_faults(gpu, faults_of_line[line->kind], wall_ns) || matters ||
           history->count > known;
}
