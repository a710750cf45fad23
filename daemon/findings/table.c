#include "daemon/findings/table.h"

#define AT_NODE WG_AT_NODE
#define AT_GPU WG_AT_GPU
#define AT_PARTITION WG_AT_PARTITION
#define AT_WORKLOAD WG_AT_WORKLOAD
#define AT_ALLOCATION WG_AT_ALLOCATION
#define AT_PAIR WG_AT_PAIR

#define LASTING WG_LASTING
#define EVEN_IF_GONE WG_EVEN_IF_GONE
#define EVEN_IF_SILENT WG_EVEN_IF_SILENT
#define NO_EVENT WG_NO_EVENT
#define HAS_EPISODE WG_HAS_EPISODE
#define LOGGED_ELSEWHERE WG_LOGGED_ELSEWHERE

const struct wg_finding_row wg_finding_rows[WG_FINDING_COUNT] = {
#define FINDING(name, subject, level, action, places, seconds, flags, advice)                      \
    { #name,                                                                                       \
      WG_SUBJECT_##subject,                                                                        \
      WG_LEVEL_##level,                                                                            \
      WG_ACTION_##action,                                                                          \
      places,                                                                                      \
      (seconds)*WG_SECOND,                                                                         \
      flags,                                                                                       \
      advice,                                                                                      \
      wg_check_##name },
#include "daemon/findings/findings.def"
};

const char *const wg_level_names[] = { "critical", "warning", "info" };
const char *const wg_subject_names[] = { "hardware", "monitoring", "workload" };
const char *const wg_action_names[] = { "none",   "tell_owner", "watch",         "reset",
                                        "reboot", "replace",    "fix_monitoring" };
