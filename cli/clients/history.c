/* Prints what has happened to the node's boards, as text that can go to a vendor. */
#include <errno.h>

#include "cli/clients/commands.h"
#include "cli/clients/terminal_text.h"
#include "cli/usage/command_line.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define LABEL "  %-15s"
#define LABEL_COLUMNS 17
#define LINE_COLUMNS 100

static bool as_json;

static const struct wg_flag flags[] = {
    WG_FORMAT_FLAG(0),
    { 0 },
};

/* The reader may be in another time zone, so times are in UTC. */
static const char *time_of(const json_t *object, const char *key, char ret[WG_TIME_SIZE])
{
    return wg_format_time(wg_json_number(object, key), WG_TIME_UTC, NULL, ret);
}

static void print_fact(const char *label, const char *text)
{
    if (text)
        printf(LABEL "%s\n", label, text);
}

/* Prints an object's members or an array's items, on as many lines as they need. */
static void print_items(const char *label, json_t *items)
{
    void *member = json_object_iter(items);
    size_t count = json_object_size(items) + json_array_size(items);
    int column = 0;

    for (size_t i = 0; i < count; i++, member = json_object_iter_next(items, member)) {
        const json_t *value = member ? json_object_iter_value(member) : json_array_get(items, i);
        const char *key = member ? json_object_iter_key(member) : "";
        char item[128];

        if (json_is_number(value))
            wg_text_format(item, sizeof(item), "%s %.0f", key, json_number_value(value));
        else
            wg_text_format(item, sizeof(item), "%s%s%s", key, member ? " " : "",
                           json_string_value(value) ?: "");
        wg_text_clean_line(item);

        if (i == 0)
            column = printf(LABEL, label);
        else if (column + (int)strlen(item) + 3 > LINE_COLUMNS)
            column = printf(",\n%*s", LABEL_COLUMNS, "") - 2;
        else
            column += printf(", ");
        column += printf("%s", item);
    }
    if (count > 0)
        putchar('\n');
}

static void print_incident(const json_t *incident)
{
    char time[WG_TIME_SIZE];

    printf("\n  %s  %s (%s%s%s)\n", time_of(incident, "start_timestamp_seconds", time) ?: "-",
           wg_json_text(incident, "finding", "?"), wg_json_text(incident, "level", "?"),
           wg_json_is_true(incident, "own_fault") ? ", a fault of this board" : "",
           wg_json_is_true(incident, "cleared") ? ", cleared" : "");
    printf("    %s\n", wg_json_text(incident, "summary", ""));
    if (json_is_false(json_object_get(incident, "identified")))
        puts(
            "    No serial number or unique id could be read then, so it is known by its address.");
    print_fact("  Over by", time_of(incident, "end_timestamp_seconds", time));
    print_fact("  Kernel", wg_json_text(incident, "kernel", NULL));
    print_items("  Counts", json_object_get(incident, "counts"));
    WG_EACH_JSON(line, json_object_get(incident, "log"))
        printf("    %s  %s\n", time_of(line, "timestamp_seconds", time) ?: "-",
               wg_json_text(line, "message", ""));
}

static void print_board(const json_t *board)
{
    const json_t *incidents = json_object_get(board, "incidents");
    const char *address = wg_json_text(board, "gpu", NULL);
    char time[WG_TIME_SIZE];

    printf("%s, ", wg_json_text(board, "model", "A GPU of unknown model"));
    if (address)
        printf("%s %s\n", wg_json_is_true(board, "present") ? "at" : "last seen at", address);
    else
        puts("replaced");

    print_fact("Serial number", wg_json_text(board, "serial", "unknown"));
    print_fact("Part number", wg_json_text(board, "part_number", NULL));
    print_fact("Unique id", wg_json_text(board, "unique_id", NULL));
    print_items("Addresses", json_object_get(board, "addresses"));
    print_fact("VBIOS", wg_json_text(board, "vbios", NULL));
    print_items("Firmware", json_object_get(board, "firmware"));
    print_fact("First seen", time_of(board, "first_seen_timestamp_seconds", time));
    print_fact("Cleared", time_of(board, "cleared_timestamp_seconds", time));
    printf(LABEL "%zu\n", "Incidents", json_array_size(incidents));
    WG_EACH_JSON(incident, incidents)
        print_incident(incident);
}

static int fetch(const struct wg_client_options *daemon, const char *name, json_t **ret,
                 struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    const char *const query[] = { "gpu", name, NULL };

    if (wg_client_new(daemon, &client, problem) < 0 ||
        wg_client_get(client, "/api/v1/boards", name ? query : NULL, ret, problem) < 0)
        return -EINVAL;
    return json_is_array(json_object_get(*ret, "boards")) ? 0
                                                          : wg_client_refuse_reply(client, problem);
}

static int run(const struct wg_client_options *daemon, const char *name)
{
    json_auto_t *reply = NULL;
    struct wg_problem problem;

    if (fetch(daemon, name, &reply, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }
    if (wg_json_text(reply, "store_problem", NULL))
        wg_log(WG_LOG_WARN, "this may not be the whole history: %s",
               wg_json_text(reply, "store_problem", ""));
    if (as_json)
        return wg_print_json(reply);

    const json_t *boards = json_object_get(reply, "boards");
    if (json_array_size(boards) == 0)
        puts("No board has been seen on this node.");
    WG_EACH_JSON(board, boards) {
        fputs(board_at > 0 ? "\n" : "", stdout);
        print_board(board);
    }
    return wg_finish_output();
}

const struct wg_client_command wg_history_command = { flags, &as_json, run };
