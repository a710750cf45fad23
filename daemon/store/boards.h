/* The boards that this node has had, each as the JSON object that docs/history.md describes. A
 * board is followed by its serial number, else by its unique id, else by its address. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"
#include "wavegauge/list.h"

struct wg_stored_board {
    json_t *json;
    uint64_t number;
    bool changed; /* Whoever changes the JSON sets this, so that it is saved. */

    /* These hold only for this run of the daemon. */
    char address[WG_PCI_SIZE]; /* It is empty until a GPU has been identified as this board. */
    bool is_present;
};

struct wg_boards {
    struct wg_list list; /* It owns the boards, in the order in which they were first seen. */
    struct wg_list dropped;
    uint64_t loads;      /* After a load, each GPU must be identified again. */
    uint64_t generation; /* It rises with each change that is taken, and at the load. */
};

void wg_boards_release(struct wg_boards *boards);

/* Puts the stored boards, an object by number, in place of all others. If there are none, those in
 * memory stay. */
void wg_boards_load(struct wg_boards *boards, json_t *stored);

/* Adds the text of each changed board, or of all, to the object `*ret`, which it makes if need be.
 * A board that was dropped is null there. Returns whether it added any. */
bool wg_boards_take_changes(struct wg_boards *boards, bool all, json_t **ret);

/* Finds or adds the board that `facts` describe, and brings it up to date. They are members of a
 * board, of which `gpu` and `boot_id` must be there, and the unknown ones must not. Returns NULL if
 * memory ran out. */
struct wg_stored_board *wg_boards_identify(struct wg_boards *boards, json_t *facts, double now);

/* Returns the board that was identified at this address, or NULL. */
struct wg_stored_board *wg_boards_at(const struct wg_boards *boards, const char *address);

/* Whether a board's JSON, or its facts, have a serial number or a unique id. */
bool wg_board_has_id(const json_t *board);

/* Whether the name is the board's serial number, its unique id, or the address that it has now. */
bool wg_stored_board_is_called(const struct wg_stored_board *board, const char *name);

/* Returns a new array of the boards as they are served: all, or those of this name. */
json_t *wg_boards_json(const struct wg_boards *boards, const char *name);
