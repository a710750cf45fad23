/* Injects faults: wraps a simulator's io table, and makes the files that match a pattern fail. One
 * thread at a time may use it. */
#pragma once

#include "sim/simulator.h"

enum wg_fault_kind {
    WG_FAULT_NONE,       /* the content is left alone */
    WG_FAULT_READ_ERROR, /* it opens, but reads, requests and listings give `error` */
    WG_FAULT_DENIED,     /* it does not open */
    WG_FAULT_VANISHED,
    WG_FAULT_EMPTY,
    WG_FAULT_TRUNCATED, /* a little under half is left */
    WG_FAULT_OVERSIZED, /* 64 KiB of digits follow */
    WG_FAULT_PADDED,    /* with NULs up to a whole page, as in an archive */
    WG_FAULT_REPLACED,  /* by `text` */
};

struct wg_fault {
    /* This is a pattern for fnmatch with FNM_EXTMATCH, where '*' matches slashes too. It may also
     * name a service: "journal", "users", or "names" for the names of devices. */
    const char *pattern;
    enum wg_fault_kind kind;
    int error; /* a positive errno */
    const char *text;
    bool stat_fails; /* with `error`, whatever the kind */

    /* What each read, request or listing costs in virtual time, before it is answered. */
    uint64_t delay_ns;
    uint64_t cpu_ns;

    /* This is called at that point too, unless it is NULL. */
    void (*hook)(void *context, const char *path);
    void *context;
};

struct wg_faults;

/* `inner` leads to `sim`. Freeing the new io table frees `inner`. NULL if memory ran out. */
struct wg_faults *wg_faults_new(struct wg_io *inner, struct wg_sim *sim);
struct wg_io *wg_faults_io(struct wg_faults *faults);

/* Up to four faults can be active, and the first that matches applies. Its strings are borrowed. */
void wg_faults_add(struct wg_faults *faults, struct wg_fault fault);
void wg_faults_clear(struct wg_faults *faults);

/* How many calls a fault has matched since the last clearing. */
unsigned wg_faults_hits(const struct wg_faults *faults);
