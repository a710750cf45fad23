#include "hw/io/capture/manifest.h"

#include <errno.h>
#include <string.h>

#include <jansson.h>

#include "wavegauge/text.h"

#define HIGHEST_ERRNO 4095

struct loader {
    char *next_string; /* the manifest's text is longer than its strings, so there is room */
    const char *at;    /* the key being read, for the error message */
};

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static const void *search(const struct wg_table *table, const char *name, size_t row_size)
{
    return table->count ? bsearch(&name, table->rows, table->count, row_size, compare_names) : NULL;
}

const struct wg_path_facts *wg_manifest_path(const struct wg_manifest *manifest, const char *path)
{
    return search(&manifest->paths, path, sizeof(struct wg_path_facts));
}

const struct wg_answer *wg_manifest_answer(const struct wg_table *answers, const char *question)
{
    return search(answers, question, sizeof(struct wg_answer));
}

static char *keep_string(struct loader *loader, const char *text)
{
    char *kept = loader->next_string;

    loader->next_string = stpcpy(kept, text) + 1;
    return kept;
}

/* A missing number is no error. */
static int load_errno(const json_t *value, int *ret)
{
    json_int_t number = json_integer_value(value);

    if (value && (!json_is_integer(value) || number < 0 || number > HIGHEST_ERRNO))
        return -EBADMSG;
    *ret = -(int)number;
    return 0;
}

typedef int (*row_loader)(struct loader *loader, json_t *value, void *row);

/* Makes a row of each member of an object, which may be missing. */
static int load_table(struct loader *loader, json_t *object, size_t row_size, row_loader load_row,
                      struct wg_table *table)
{
    const char *key;
    json_t *value;

    if (!object)
        return 0;
    if (!json_is_object(object))
        return -EBADMSG;

    table->rows = calloc(json_object_size(object) + 1, row_size);
    if (!table->rows)
        return -ENOMEM;

    json_object_foreach(object, key, value) {
        void *row = (char *)table->rows + table->count++ * row_size;

        loader->at = key;
        *(const char **)row = keep_string(loader, key);
        int error = load_row(loader, value, row);
        if (error < 0)
            return error;
    }
    qsort(table->rows, table->count, row_size, compare_names);
    return 0;
}

static int load_name(struct loader *loader, json_t *value, void *row)
{
    struct wg_answer *answer = row;

    if (!json_is_string(value))
        return -EBADMSG;
    answer->bytes = wg_span_of(keep_string(loader, json_string_value(value)));
    return 0;
}

static int load_reply(struct loader *loader, json_t *value, void *row)
{
    struct wg_answer *answer = row;

    if (!json_is_string(value))
        return load_errno(value, &answer->error) < 0 || answer->error == 0 ? -EBADMSG : 0;

    const char *digits = json_string_value(value);
    size_t length = json_string_length(value);
    if (length % 2 != 0 || strspn(digits, "0123456789abcdefABCDEF") != length)
        return -EBADMSG;

    answer->bytes = (struct wg_span){ loader->next_string, length / 2 };
    for (size_t i = 0; i < length; i += 2) {
        uint64_t byte = 0;

        wg_parse_hex((struct wg_span){ digits + i, 2 }, &byte);
        *loader->next_string++ = (char)byte;
    }
    *loader->next_string++ = '\0';
    return 0;
}

static int load_path(struct loader *loader, json_t *value, void *row)
{
    struct wg_path_facts *facts = row;
    json_t *size = json_object_get(value, "size");
    json_t *target = json_object_get(value, "target");
    json_t *replies = json_object_get(value, "replies");

    if (!json_is_object(value) || (target && !json_is_string(target)) ||
        (size && (!json_is_integer(size) || json_integer_value(size) < 0)))
        return -EBADMSG;
    for (enum wg_operation operation = 0; operation < WG_OPERATION_COUNT; operation++) {
        if (load_errno(json_object_get(value, wg_operation_name(operation)),
                       &facts->errors[operation]) < 0)
            return -EBADMSG;
    }

    facts->size = size ? (uint64_t)json_integer_value(size) : WG_UNKNOWN;
    facts->target = target ? keep_string(loader, json_string_value(target)) : NULL;
    facts->is_device = replies != NULL;
    return load_table(loader, replies, sizeof(struct wg_answer), load_reply, &facts->replies);
}

static int load_version_1(struct loader *loader, json_t *root, struct wg_manifest *manifest)
{
    const char *backend = json_string_value(json_object_get(root, "backend"));
    const struct {
        const char *key;
        size_t row_size;
        row_loader load_row;
        struct wg_table *table;
    } tables[] = {
        { "users", sizeof(struct wg_answer), load_name, &manifest->users },
        { "device_names", sizeof(struct wg_answer), load_name, &manifest->device_names },
        { "paths", sizeof(struct wg_path_facts), load_path, &manifest->paths },
    };

    manifest->simulated = backend && strcmp(backend, "simulated") == 0;
    loader->at = "kernel_log";
    int error = load_errno(json_object_get(root, loader->at), &manifest->log_error);

    for (size_t i = 0; i < WG_ARRAY_LEN(tables) && error == 0; i++) {
        loader->at = tables[i].key;
        error = load_table(loader, json_object_get(root, tables[i].key), tables[i].row_size,
                           tables[i].load_row, tables[i].table);
    }
    return error;
}

int wg_manifest_parse(struct wg_span text, struct wg_manifest *ret,
                      struct wg_capture_problem *ret_problem)
{
    char *problem = ret_problem->text;
    const size_t room = sizeof(ret_problem->text);
    const char *format;
    json_int_t version;
    json_error_t syntax;

    json_auto_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &syntax);
    if (!root) {
        wg_text_format(problem, room, "line %d: %s", syntax.line, syntax.text);
        return -EBADMSG;
    }
    if (json_unpack(root, "{s:s, s:I}", "format", &format, "version", &version) < 0 ||
        strcmp(format, WG_CAPTURE_FORMAT) != 0) {
        wg_text_format(problem, room, "it does not name a version of the capture format");
        return -EBADMSG;
    }
    if (version != 1) {
        wg_text_format(problem, room,
                       "capture format version %" JSON_INTEGER_FORMAT
                       " is unknown to wavegauge " WG_VERSION ", whose newest is version %d",
                       version, WG_CAPTURE_VERSION);
        return -EPROTONOSUPPORT;
    }

    struct wg_manifest manifest = { .strings = malloc(text.size) };
    struct loader loader = { .next_string = manifest.strings, .at = "" };
    int error = manifest.strings ? load_version_1(&loader, root, &manifest) : -ENOMEM;
    if (error < 0) {
        wg_text_format(problem, room, "\"%s\": %s", loader.at,
                       error == -EBADMSG ? "malformed" : wg_error_text(error));
        wg_manifest_release(&manifest);
        return error;
    }
    *ret = manifest;
    return 0;
}

void wg_manifest_release(struct wg_manifest *manifest)
{
    const struct wg_path_facts *paths = manifest->paths.rows;

    for (size_t i = 0; i < manifest->paths.count; i++)
        free(paths[i].replies.rows);
    free(manifest->paths.rows);
    free(manifest->users.rows);
    free(manifest->device_names.rows);
    free(manifest->strings);
}
