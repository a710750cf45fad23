/* A fuzzer is a list of parsers. The first byte of an input picks one, and the rest is its text. */
#pragma once

#include "sim/simulator.h"
#include "wavegauge/span.h"

/* Splits an input that holds several things. */
#define WG_FUZZ_NEXT "\x1e\x1f"

/* Ends the fuzzer with a finding. Unlike assert, it is never compiled out. */
#define WG_FUZZ_REQUIRE(condition) ((condition) ? (void)0 : wg_fuzz_fail(#condition))

_Noreturn void wg_fuzz_fail(const char *condition);

struct wg_fuzz_parser {
    const char *name;

    /* The input ends where its allocation does, and has no terminator. */
    void (*run)(struct wg_span input);

    /* Seeds, any or all of: texts; the file at this path on a small simulated node, under each
     * kernel; a function that calls wg_fuzz_add_seed. */
    const char *texts[8];
    const char *simulated;
    void (*make_seeds)(void);
};

/* Each fuzzer defines it, ending with a row without a name. */
extern const struct wg_fuzz_parser wg_fuzz_parsers[];

void wg_fuzz_add_seed(struct wg_span seed);

/* Takes the piece before the next WG_FUZZ_NEXT. */
struct wg_span wg_fuzz_take(struct wg_span *rest);

/* A terminated copy, for free(). */
char *wg_fuzz_string(struct wg_span span);

/* In virtual time. */
struct wg_sim *wg_fuzz_simulate(const struct wg_sim_scenario *scenario);

/* One Instinct with a compute job and a video client, and one Gaudi with a job. */
struct wg_sim_scenario wg_fuzz_small_node(enum wg_sim_kernel kernel);

/* A back end on which the input takes the place of some of `inner`'s files. It borrows both.
 *
 * Each piece is a line with the ending of a path, and then what the paths that end so hold: a
 * file's content, a directory's names, a link's target or a device's reply. "!13" after the ending
 * gives that errno instead. The longest ending wins, and equal ones take turns. To free it with a
 * handle still open is a finding. */
struct wg_io *wg_fuzz_overlay(struct wg_span input, struct wg_io *inner);

/* The same, over a machine without a GPU. */
struct wg_io *wg_fuzz_io(struct wg_span input);

/* For seeds of these two. */
#define WG_FUZZ_FILE(ending, content) ending "\n" content WG_FUZZ_NEXT
#define WG_FUZZ_JOURNAL "journal"
