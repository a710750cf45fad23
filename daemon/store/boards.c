#include "daemon/store/boards.h"

#include <inttypes.h>
#include <string.h>

#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define MOST_BOARDS 256
#define MOST_ADDRESSES 16

static void free_board(void *item)
{
    struct wg_stored_board *board = item;

    json_decref(board->json);
    free(board);
}

void wg_boards_release(struct wg_boards *boards)
{
    wg_list_free(&boards->list, free_board);
    wg_list_free(&boards->dropped, free_board);
}

/* Takes the JSON over. */
static struct wg_stored_board *add_board(struct wg_boards *boards, uint64_t number, json_t *json)
{
    struct wg_stored_board *board =
        json ? wg_list_insert_new(&boards->list, boards->list.count, sizeof(*board)) : NULL;

    if (board)
        *board = (struct wg_stored_board){ json, number };
    else
        json_decref(json);
    return board;
}

void wg_boards_load(struct wg_boards *boards, json_t *stored)
{
    const char *number;
    json_t *json;

    if (json_object_size(stored) > 0)
        wg_boards_release(boards);
    WG_EACH(struct wg_stored_board *, board, &boards->list)
        board->changed = true;
    json_object_foreach(stored, number, json)
        add_board(boards, strtoull(number, NULL, 10), json_incref(json));
    boards->loads++;
    boards->generation++;
}

static void add_change(json_t **changes, const struct wg_stored_board *board, json_t *value)
{
    char number[24];

    wg_text_format(number, sizeof(number), "%" PRIu64, board->number);
    *changes = *changes ?: json_object();
    json_object_set_new(*changes, number, value);
}

bool wg_boards_take_changes(struct wg_boards *boards, bool all, json_t **ret)
{
    bool any = boards->dropped.count > 0;

    WG_EACH(const struct wg_stored_board *, board, &boards->dropped)
        add_change(ret, board, json_null());
    wg_list_free(&boards->dropped, free_board);

    WG_EACH(struct wg_stored_board *, board, &boards->list) {
        if (!board->changed && !all)
            continue;
        WG_CLEANUP(wg_freep)
        char *text = json_dumps(board->json, JSON_COMPACT | JSON_REAL_PRECISION(15));
        add_change(ret, board, json_string(text));
        board->changed = !text;
        any = true;
    }
    boards->generation += any;
    return any;
}

/* Returns 1 if both have the same value, -1 if they differ, and 0 if either lacks it. */
static int compare_member(const json_t *a, const json_t *b, const char *key)
{
    const char *first = wg_json_text(a, key, ""), *second = wg_json_text(b, key, "");

    return !first[0] || !second[0] ? 0 : strcmp(first, second) == 0 ? 1 : -1;
}

bool wg_board_has_id(const json_t *board)
{
    return wg_json_text(board, "serial", "")[0] || wg_json_text(board, "unique_id", "")[0];
}

static bool has_incidents(const json_t *board)
{
    return json_array_size(json_object_get(board, "incidents")) > 0;
}

/* Returns 0 if the facts cannot be this board's, and otherwise how well they fit. */
static int rate_fit(const struct wg_stored_board *board, const json_t *facts)
{
    int serial = compare_member(board->json, facts, "serial");
    int unique_id = compare_member(board->json, facts, "unique_id");
    bool same_address = compare_member(board->json, facts, "gpu") > 0;

    /* Two dies of a module may share a serial number. A driver may change how it makes the id. */
    if (serial < 0 || (!same_address && (unique_id < 0 || board->is_present)))
        return 0;
    if (serial > 0 || unique_id > 0)
        return 4 * (unique_id > 0) + 2 * (serial > 0) + same_address;
    if (!same_address || unique_id < 0)
        return 0;

    /* A GPU that is dead or asleep gives no id, and is taken for the board that was last there. */
    if (!wg_board_has_id(facts))
        return compare_member(board->json, facts, "model") >= 0;
    return compare_member(board->json, facts, "boot_id") > 0 ||
           (!wg_board_has_id(board->json) && !has_incidents(board->json));
}

/* A board that has left the node goes first, and of those one to which nothing has happened. */
static void drop_one(struct wg_boards *boards)
{
    size_t chosen = 0;
    int least_worth = INT32_MAX;

    for (size_t i = 0; i < boards->list.count; i++) {
        const struct wg_stored_board *board = boards->list.items[i];
        int worth = 2 * (wg_json_text(board->json, "gpu", "")[0] != 0) +
                    4 * (board->address[0] != 0) + has_incidents(board->json);

        if (worth < least_worth) {
            least_worth = worth;
            chosen = i;
        }
    }
    if (wg_list_append(&boards->dropped, boards->list.items[chosen]))
        boards->list.items[chosen] = NULL;
    wg_list_compact(&boards->list);
}

static struct wg_stored_board *add_new_board(struct wg_boards *boards, double now)
{
    const struct wg_stored_board *last =
        boards->list.count > 0 ? boards->list.items[boards->list.count - 1] : NULL;
    uint64_t number = last ? last->number + 1 : 1;

    if (boards->list.count >= MOST_BOARDS)
        drop_one(boards);
    return add_board(boards, number,
                     json_pack("{sn sn sn sn sn sn s{} s[] sf sn s[]}", "gpu", "serial",
                               "unique_id", "model", "part_number", "vbios", "firmware",
                               "addresses", "first_seen_timestamp_seconds", now,
                               "cleared_timestamp_seconds", "incidents"));
}

static void note_address(json_t *addresses, json_t *address)
{
    for (size_t i = 0; i < json_array_size(addresses); i++)
        if (json_equal(json_array_get(addresses, i), address))
            return;
    json_array_append(addresses, address);
    if (json_array_size(addresses) > MOST_ADDRESSES)
        json_array_remove(addresses, 0);
}

static void update_board(struct wg_stored_board *board, json_t *facts)
{
    const char *key;
    json_t *value;

    json_object_foreach(facts, key, value) {
        if (!json_equal(json_object_get(board->json, key), value)) {
            json_object_set(board->json, key, value);
            board->changed = true;
        }
    }
    note_address(json_object_get(board->json, "addresses"), json_object_get(facts, "gpu"));
    wg_text_copy(board->address, sizeof(board->address), wg_json_text(facts, "gpu", ""));
}

struct wg_stored_board *wg_boards_identify(struct wg_boards *boards, json_t *facts, double now)
{
    struct wg_stored_board *best = NULL;
    int best_fit = 0;

    for (size_t i = 0; i < boards->list.count; i++) {
        int fit = rate_fit(boards->list.items[i], facts);

        if (fit > best_fit) {
            best_fit = fit;
            best = boards->list.items[i];
        }
    }
    best = best ?: add_new_board(boards, now);
    if (!best)
        return NULL;

    WG_EACH(struct wg_stored_board *, replaced, &boards->list) {
        if (replaced != best && compare_member(replaced->json, facts, "gpu") > 0) {
            json_object_set_new(replaced->json, "gpu", json_null());
            *replaced = (struct wg_stored_board){ replaced->json, replaced->number, true };
        }
    }
    update_board(best, facts);
    return best;
}

struct wg_stored_board *wg_boards_at(const struct wg_boards *boards, const char *address)
{
    WG_EACH(struct wg_stored_board *, board, &boards->list)
        if (strcmp(board->address, address) == 0)
            return board;
    return NULL;
}

bool wg_stored_board_is_called(const struct wg_stored_board *board, const char *name)
{
    const char *address = wg_json_text(board->json, "gpu", "");
    struct wg_span short_address = wg_span_of(address); /* lspci leaves the first domain out. */

    return name[0] &&
           (strcasecmp(name, wg_json_text(board->json, "serial", "")) == 0 ||
            strcasecmp(name, wg_json_text(board->json, "unique_id", "")) == 0 ||
            strcasecmp(name, address) == 0 ||
            (wg_span_skip(&short_address, "0000:") && strcasecmp(name, short_address.data) == 0));
}

static json_t *served_json(const struct wg_stored_board *board)
{
    static const char *const private_keys[] = { "workloads", "uptime_seconds", "is_origin",
                                                "by_root" };
    json_t *json = json_deep_copy(board->json);
    const json_t *incidents = json_object_get(json, "incidents");

    json_object_del(json, "boot_id");
    json_object_set_new(json, "present", json_boolean(board->is_present));
    for (size_t i = 0; i < json_array_size(incidents); i++)
        for (size_t key = 0; key < WG_ARRAY_LEN(private_keys); key++)
            json_object_del(json_array_get(incidents, i), private_keys[key]);
    return json;
}

json_t *wg_boards_json(const struct wg_boards *boards, const char *name)
{
    json_auto_t *array = json_array();

    for (size_t i = 0; i < boards->list.count; i++)
        if ((!name || wg_stored_board_is_called(boards->list.items[i], name)) &&
            json_array_append_new(array, served_json(boards->list.items[i])) < 0)
            return NULL;
    return WG_STEAL(array);
}
