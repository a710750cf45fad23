/* The causes that have been found for one report, before they are ranked. */
#pragma once

#include <jansson.h>

#include "wavegauge/base.h"

/* A cause of an earlier tier explains those of a later one, and so it ranks before them. */
enum wg_tier {
    WG_TIER_FAULT,         /* A GPU failed, or the job's own work was lost. */
    WG_TIER_ODD_RANK,      /* One rank stopped while the others waited for it. */
    WG_TIER_LINK,          /* A link was down while the job hung. */
    WG_TIER_SUSPECT,       /* One rank differs in a hang, but it may only be late. */
    WG_TIER_EARLIER_FAULT, /* A GPU had failed, and the job worked on until it hung. */
    WG_TIER_HANG,          /* The job hung, and nothing above says why. */
    WG_TIER_LOST_TIME,     /* These rank by the share of the run that each has cost. */
    WG_TIER_USUAL,         /* Healthy jobs have this too. */
};

#define WG_MOST_CANDIDATES 48
#define WG_SUMMARY_ROOM 320

struct wg_candidate {
    enum wg_tier tier;
    double weight; /* Within a tier, the heavier comes first. */
    const char *cause, *advice;
    char summary[WG_SUMMARY_ROOM];

    /* This is a row, an odd rank, or an object like them. The list holds a reference. */
    json_t *place;
};

struct wg_candidates {
    const json_t *report, *rows;
    double seconds; /* It is the length of the run, or NAN. */
    bool is_hung;
    struct wg_candidate all[WG_MOST_CANDIDATES];
    size_t count;
};

/* Adds a cause, unless there are too many. `cause` and `advice` must last as long as the report. */
void wg_candidates_add(struct wg_candidates *candidates, const struct wg_candidate *candidate,
                       const char *summary, ...) WG_PRINTF(3, 4);

bool wg_candidates_have(const struct wg_candidates *candidates, const char *cause);

/* Each looks at one kind of evidence. They are called in this order. */
void wg_explain_hang(struct wg_candidates *candidates);
void wg_explain_findings(struct wg_candidates *candidates);
void wg_explain_figures(struct wg_candidates *candidates);

/* Returns the names of what some row could not show, or NULL if memory ran out. */
json_t *wg_list_not_watched(const struct wg_candidates *candidates);
