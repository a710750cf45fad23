/* Hardware findings from the kernel log: the ways in which a GPU dies or is retired. */
#include <string.h>

#include "daemon/findings/board_history.h"
#include "daemon/findings/check.h"
#include "daemon/store/incidents.h"

/* For the node, this returns the faults whose lines name no GPU. */
static const struct wg_gpu_log *log_of(const struct wg_check *check)
{
    return check->place.gpu ? &check->place.gpu->log : &check->model->node_log;
}

/* The journal drops its oldest lines, and the first to go are those of the probe. A fault that the
 * store has from this boot then stands, until the log shows what would have mended it. */
static bool store_remembers(const struct wg_check *check, enum wg_logged_fault fault)
{
    static const char *const findings[WG_LOGGED_FAULT_COUNT] = {
        [WG_LOGGED_LOST] = "gpu_lost",
        [WG_LOGGED_RESET_FAILED] = "reset_failed",
        [WG_LOGGED_RESUME_FAILED] = "wake_failed",
        [WG_LOGGED_PCIE_FAILED] = "pcie_failed",
        [WG_LOGGED_DEAD_MES] = "gpu_hung",
        [WG_LOGGED_HALTED] = "gpu_halted",
        [WG_LOGGED_FATAL_ERROR] = "fatal_error",
        [WG_LOGGED_BAD_PAGE_LIMIT] = "bad_page_limit",
    };
    const struct wg_record_log_state *state = &log_of(check)->state;
    const char *boot_id = check->history->boot_id;

    if (!findings[fault] || state->pci[0] == '\0' || state->covers_binding ||
        state->mended >> fault & 1)
        return false;

    struct wg_stored_board *board =
        wg_boards_at(wg_store_boards(check->history->store), state->pci);
    const json_t *incident = board ? wg_incident_latest(board, findings[fault], boot_id) : NULL;

    /* An incident without lines came from a file, which still says whether it holds. */
    return incident && wg_incident_is_open(incident, boot_id) &&
           json_array_size(json_object_get(incident, "log")) > 0;
}

bool wg_log_holds(struct wg_check *check, enum wg_logged_fault fault)
{
    uint64_t since_ns = log_of(check)->state.since_wall_ns[fault], wall_ns = check->model->wall_ns;

    if (since_ns == 0)
        return store_remembers(check, fault);
    check->age_seconds = wg_seconds(wall_ns - WG_MIN(since_ns, wall_ns));
    return true;
}

static enum wg_answer raise_if_logged(struct wg_check *check, enum wg_logged_fault fault,
                                      const char *predicate)
{
    if (!wg_log_holds(check, fault))
        return WG_NO;
    return check->place.gpu
               ? wg_raise(check, "%s", predicate)
               : wg_raise_unprefixed(check, "a GPU that the kernel does not name %s", predicate);
}

/* Only the log remembers a GPU that left the bus before the daemon started. */
static enum wg_answer check_unlisted_gpus(struct wg_check *check)
{
    char addresses[WG_NAME_SIZE] = "";

    WG_EACH(const struct wg_gpu_log *, log, &check->model->logs)
        if (log->state.left_the_bus && !wg_gpu_at(check->model, log->state.pci))
            wg_add_word(addresses, sizeof(addresses), log->state.pci);
    return addresses[0] ? wg_raise_unprefixed(check, "%s left the bus in this boot", addresses)
                        : WG_NO;
}

enum wg_answer wg_check_gpu_lost(struct wg_check *check)
{
    return check->place.gpu ? raise_if_logged(check, WG_LOGGED_LOST, "has left the bus")
                            : check_unlisted_gpus(check);
}

enum wg_answer wg_check_wake_failed(struct wg_check *check)
{
    return wg_log_holds(check, WG_LOGGED_RESUME_FAILED) || check->place.gpu->record.wake_failed
               ? wg_raise(check, "failed to wake")
               : WG_NO;
}

enum wg_answer wg_check_reset_failed(struct wg_check *check)
{
    if (wg_has_logged(log_of(check), WG_LOGGED_LOST))
        return WG_NO;
    return raise_if_logged(check, WG_LOGGED_RESET_FAILED, "is down after a failed reset");
}

enum wg_answer wg_check_pcie_failed(struct wg_check *check)
{
    return raise_if_logged(check, WG_LOGGED_PCIE_FAILED, "did not recover from a PCIe error");
}

enum wg_answer wg_check_gpu_halted(struct wg_check *check)
{
    return raise_if_logged(check, WG_LOGGED_HALTED, "has been halted by its driver or its host");
}

enum wg_answer wg_check_gpu_hung(struct wg_check *check)
{
    if (wg_has_logged(log_of(check), WG_LOGGED_UNRECOVERED_HANG))
        return raise_if_logged(check, WG_LOGGED_UNRECOVERED_HANG,
                               "needs a reset, and recovery is turned off");
    return raise_if_logged(check, WG_LOGGED_DEAD_MES,
                           wg_has_logged(log_of(check), WG_LOGGED_DEAD_MES)
                               ? "is hung: its scheduler, MES, does not answer"
                               : "hung earlier in this boot, and has not been reset");
}

enum wg_answer wg_check_firmware_dead(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    /* Every other death silences the firmware too, and its finding says more. */
    if (gpu->lifecycle.firmware_silent_ns == 0 || wg_gpu_has_failed(gpu))
        return WG_NO;
    return wg_raise(check, "is down: its power firmware, the SMU, does not answer");
}

enum wg_answer wg_check_bad_page_limit(struct wg_check *check)
{
    return raise_if_logged(check, WG_LOGGED_BAD_PAGE_LIMIT,
                           "has reached the driver's limit of bad pages");
}

enum wg_answer wg_check_bad_pages_high(struct wg_check *check)
{
    if (wg_has_logged(log_of(check), WG_LOGGED_BAD_PAGE_LIMIT))
        return WG_NO;
    return raise_if_logged(check, WG_LOGGED_BAD_PAGES_HIGH,
                           "is past 90% of the driver's limit of bad pages");
}

enum wg_answer wg_check_driver_fault(struct wg_check *check)
{
    if (wg_log_holds(check, WG_LOGGED_OOPS))
        return wg_raise_unprefixed(check, "the kernel has had an oops in amdgpu");
    if (wg_log_holds(check, WG_LOGGED_BLOCKED_TASK))
        return wg_raise_unprefixed(check, "the kernel has reported a task that is stuck in amdgpu");
    return WG_NO;
}
