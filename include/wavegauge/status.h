/* Says why a collector's run ended as it did. Each cause has one status, a reason and a remedy, in
 * a constant table. */
#pragma once

#include <stdbool.h>

enum wg_status {
    WG_STATUS_OK,
    WG_STATUS_IDLE,
    WG_STATUS_ASLEEP,
    WG_STATUS_UNSUPPORTED,
    WG_STATUS_DENIED,
    WG_STATUS_UNSAFE,
    WG_STATUS_ERROR,
    WG_STATUS_STUCK,
    WG_STATUS_COUNT,
};

enum wg_cause {
    WG_CAUSE_NONE,

    WG_CAUSE_NOT_IN_USE,
    WG_CAUSE_NOT_NEEDED,
    WG_CAUSE_NO_ALLOCATION,
    WG_CAUSE_RESTING,
    WG_CAUSE_REPARTITIONING,
    WG_CAUSE_LOG_BACKLOG,
    WG_CAUSE_SUSPENDED,

    WG_CAUSE_NOT_OFFERED,
    WG_CAUSE_NO_KFD,
    WG_CAUSE_UNKNOWN_CHIP,
    WG_CAUSE_NO_OCCUPANCY_FILE,
    WG_CAUSE_PARTIAL_OCCUPANCY,
    WG_CAUSE_SDMA_NOT_COUNTED,
    WG_CAUSE_XCCS_UNKNOWN,
    WG_CAUSE_LOCKDOWN,
    WG_CAUSE_NO_DEBUGFS,
    WG_CAUSE_NO_REGISTER_FILE,
    WG_CAUSE_NO_JOURNAL,
    WG_CAUSE_NO_DEVICE_NODE,
    WG_CAUSE_NO_HOST_PROC,
    WG_CAUSE_NO_POD_LOGS,

    WG_CAUSE_DENIED,
    WG_CAUSE_DENIED_DEBUGFS,
    WG_CAUSE_DENIED_TOPOLOGY,
    WG_CAUSE_DENIED_DEVICE,
    WG_CAUSE_DENIED_FDINFO,
    WG_CAUSE_DENIED_JOURNAL,
    WG_CAUSE_DENIED_MEMORY,

    WG_CAUSE_STALE_VIEW,
    WG_CAUSE_RESETTING,
    WG_CAUSE_NO_RESET_PROBE,
    WG_CAUSE_POWER_UNKNOWN,
    WG_CAUSE_WAKE_FAILED,
    WG_CAUSE_REGISTERS_OFF,
    WG_CAUSE_REGISTERS_UNSAFE_CHIP,
    WG_CAUSE_MAYBE_VIRTUAL,
    WG_CAUSE_VIRTUAL,
    WG_CAUSE_ADDRESSES,
    WG_CAUSE_NO_WINDOW,
    WG_CAUSE_LOAD_UNKNOWN,
    WG_CAUSE_LOCK_INVERSION,
    WG_CAUSE_NOT_ALL_HELD,
    WG_CAUSE_OTHER_GPU_UNSAFE,
    WG_CAUSE_OTHER_GPU_MAY_SLEEP,
    WG_CAUSE_MQDS_CRASH,
    WG_CAUSE_MQDS_OVERRUN,

    WG_CAUSE_READ_FAILED,
    WG_CAUSE_MALFORMED,
    WG_CAUSE_BAD_ALLOCATION,
    WG_CAUSE_LATE,

    WG_CAUSE_STUCK,
    WG_CAUSE_BLOCKED,
    WG_CAUSE_HELD_UP,
    WG_CAUSE_COUNT,
};

struct wg_cause_info {
    enum wg_status status;
    const char *reason; /* NULL only for WG_CAUSE_NONE */
    const char *remedy; /* NULL where there is nothing to do */
};

const struct wg_cause_info *wg_cause_describe(enum wg_cause cause);

/* Returns whether a pod's specification can be at fault, by a missing mount or right. */
bool wg_cause_concerns_pod(enum wg_cause cause);

/* Returns NULL where there is nothing to do. */
const char *wg_cause_remedy(enum wg_cause cause, bool in_pod);

const char *wg_status_name(enum wg_status status);
