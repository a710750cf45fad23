/* Judges the model and the activities, by the table in findings.def. Every view shows this
 * judgement and adds none. It only reads the stages before it, and owns all that is below. */
#pragma once

#include "daemon/activity/activity.h"
#include "daemon/findings/board_history.h"
#include "daemon/findings/finding.h"
#include "daemon/findings/trends.h"

/* Whether one GPU may take work. */
struct wg_gpu_health {
    struct wg_entity entity;
    double healthy; /* It is 1, 0, or NAN while that cannot be told. */
    bool is_judged; /* It was fully read or is down for good, and no finding is still pending. */
    const struct wg_gpu *gpu;
};

/* Set the store of its history, and leave the rest all zeroes. */
struct wg_findings {
    const char *verdict;                      /* It is the node's, in one word. */
    struct wg_list raised;                    /* The worst finding comes first. */
    struct wg_gpu_health health[WG_MAX_GPUS]; /* They are by GPU index. */
    struct wg_board_history history;

    /* The rest is for daemon/findings alone. */
    const struct wg_model *model;
    const struct wg_activities *activities;
    struct wg_list all; /* They are sorted by row and place, whether raised or not. */
    struct wg_list scratch_workloads;
    struct wg_event_log events;
    struct wg_trends trends[WG_MAX_GPUS];
    uint64_t round;
    bool was_ready;
};

/* Call it after each wg_activities_update. It logs what begins or ends. */
void wg_findings_update(struct wg_findings *findings, const struct wg_model *model,
                        const struct wg_activities *activities);

void wg_findings_release(struct wg_findings *findings);

#define WG_TIMELINE_ROOM (2 * WG_MOST_EVENTS)

/* Lists the latest events of the model and of the findings, the newest first, and returns their
 * number. They borrow their workloads until the next poll. */
size_t wg_timeline_list(const struct wg_findings *findings, struct wg_event ret[WG_TIMELINE_ROOM]);

/* The rest is for daemon/findings alone. */

/* Gives a finding that has been raised its event and its line in the log. */
void wg_timeline_begin(struct wg_findings *findings, struct wg_finding *finding);

/* Brings the finding's event up to date with its summary and its workloads. */
void wg_timeline_update(struct wg_findings *findings, struct wg_finding *finding);

/* `is_unobservable` says that the finding was not seen to end. */
void wg_timeline_end(struct wg_findings *findings, struct wg_finding *finding,
                     bool is_unobservable);

/* Returns whether the GPU has error counts, and was asleep or in a reset whenever they were due. */
bool wg_are_error_counts_unread(const struct wg_model *model, const struct wg_gpu *gpu);

/* Sets the node's verdict and each GPU's health. */
void wg_verdict_update(struct wg_findings *findings);

/* Turns an identified GPU's findings and resets into incidents of its board. */
void wg_record_incidents(struct wg_findings *findings, const struct wg_gpu *gpu);
