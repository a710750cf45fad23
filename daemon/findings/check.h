/* Declares what a finding's check is given, and the helpers with which it answers. A check borrows
 * all of it for one call. */
#pragma once

#include <fnmatch.h>

#include "daemon/activity/activity.h"
#include "daemon/findings/finding.h"
#include "daemon/findings/trends.h"
#include "daemon/model/readings.h"

#define WG_NAME_SIZE 96

struct wg_board_history;

struct wg_check {
    const struct wg_model *model;
    const struct wg_activities *activities;
    const struct wg_list *findings; /* Only the rows before this one are up to date. */
    const struct wg_board_history *history;
    struct wg_place place;
    const struct wg_activity *activity; /* It is NULL unless the place is a workload's. */
    const struct wg_trends *trends;     /* These are the GPU's. */

    /* A check that answers yes may set these. */
    double badness;     /* It orders the findings of one row. */
    double age_seconds; /* The condition has held for this long, if that is known. */
    bool at_once;       /* The finding is raised without the row's wait. */
    bool not_yet;       /* The finding is not raised yet, even after that wait. */
    char summary[WG_SUMMARY_SIZE];
    struct wg_list *workloads; /* These replace the default of all workloads at the place. */
};

/* Sets the summary and says yes. */
enum wg_answer wg_raise_unprefixed(struct wg_check *check, const char *format, ...) WG_PRINTF(2, 3);

/* Does the same, with the name of the GPU, partition or workload in front. */
enum wg_answer wg_raise(struct wg_check *check, const char *format, ...) WG_PRINTF(2, 3);

/* Answers no, or that it cannot tell if the value is absent. */
static inline enum wg_answer wg_no_unless_absent(double value)
{
    return isnan(value) ? WG_CANNOT_TELL : WG_NO;
}

/* Answers whether the workload has been in this state for so long. A yes sets age and badness. */
enum wg_answer wg_has_been_in_state(struct wg_check *check, enum wg_state state, double seconds);

/* Returns whether the kernel log holds this fault against the place, or did before the journal
 * dropped its lines. A yes sets the age. */
bool wg_log_holds(struct wg_check *check, enum wg_logged_fault fault);

static inline const char *wg_plural(double count)
{
    return count == 1 ? "" : "s";
}

void wg_name_workload(const struct wg_workload *workload, char ret[WG_NAME_SIZE]);

/* Adds to a list of words with commas. */
void wg_add_word(char *list, size_t size, const char *word);

/* Adds a workload to those that the finding names, unless it is among them. */
void wg_name_in_finding(struct wg_check *check, const struct wg_workload *workload);

/* Names the workloads at the place: the heaviest first, and none that weighs less than `least`.
 * `weigh` may be NULL. */
void wg_rank_workloads(struct wg_check *check,
                       double (*weigh)(const struct wg_partition_workload *pair), double least);

/* Returns whether the GPU is an Instinct from the MI100 on. */
static inline bool wg_is_cdna(const struct wg_gpu *gpu)
{
    return fnmatch("gfx9@(08|0a|4?|5?)", gpu->record.architecture, FNM_EXTMATCH) == 0;
}

/* Returns whether the GPU counts ECC errors, as a server's GPU does. */
static inline bool wg_counts_ecc(const struct wg_gpu *gpu)
{
    return wg_has_had(gpu, WG_READING_ECC_ERRORS);
}
