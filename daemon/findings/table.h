/* Declares the constant table of findings, which has one row for each line of findings.def. */
#pragma once

#include "wavegauge/base.h"

enum wg_finding_id {
#define FINDING(name, ...) WG_FINDING_##name,
#include "daemon/findings/findings.def"
#undef FINDING
    WG_FINDING_COUNT,
};

/* Both are in the order in which findings are listed. */
enum wg_level {
    WG_LEVEL_CRITICAL,
    WG_LEVEL_WARNING,
    WG_LEVEL_INFO,
};

enum wg_subject {
    WG_SUBJECT_HARDWARE,
    WG_SUBJECT_MONITORING,
    WG_SUBJECT_WORKLOAD,
};

/* What an operator, or a program, should do about a finding. */
enum wg_action {
    WG_ACTION_NONE,
    WG_ACTION_TELL_OWNER,
    WG_ACTION_WATCH,
    WG_ACTION_RESET,
    WG_ACTION_REBOOT,
    WG_ACTION_REPLACE,
    WG_ACTION_FIX_MONITORING,
};

enum wg_finding_place {
    WG_AT_NODE = 1 << 0,
    WG_AT_GPU = 1 << 1,
    WG_AT_PARTITION = 1 << 2,
    WG_AT_WORKLOAD = 1 << 3,   /* The workload has a process on the partition. */
    WG_AT_ALLOCATION = 1 << 4, /* The workload was given the partition. */
    WG_AT_PAIR = 1 << 5,       /* The workload is there, or was until lately. */
};

enum wg_finding_flag {
    WG_LASTING = 1 << 0,        /* It stays for as long as its check cannot tell. */
    WG_EVEN_IF_GONE = 1 << 1,   /* It is checked on a GPU that the driver no longer has. */
    WG_EVEN_IF_SILENT = 1 << 2, /* It is checked while the sampler is silent. */
    WG_NO_EVENT = 1 << 3,
    WG_HAS_EPISODE = 1 << 4, /* Its event is the partition's episode of oversubscription. */
    WG_LOGGED_ELSEWHERE = 1 << 5,
};

enum wg_answer {
    WG_NO,
    WG_YES,
    WG_CANNOT_TELL,
};

struct wg_check;

struct wg_finding_row {
    const char *name;
    enum wg_subject subject;
    enum wg_level level;
    enum wg_action action;
    unsigned places;
    uint64_t hold_ns;
    unsigned flags;
    const char *advice;
    enum wg_answer (*check)(struct wg_check *check);
};

extern const struct wg_finding_row wg_finding_rows[WG_FINDING_COUNT];

extern const char *const wg_level_names[], *const wg_subject_names[], *const wg_action_names[];

#define FINDING(name, ...) enum wg_answer wg_check_##name(struct wg_check *check);
#include "daemon/findings/findings.def"
#undef FINDING
