#include "hw/io/capture/manifest.h"

#include <string.h>

#include "hw/io/capture/questions.h"

#define HIGHEST_ERRNO 4095

/* Returns whether the value is valid. It may point `*bad_key` at a key further down. */
typedef bool (*value_check)(json_t *value, const char **bad_key);

static bool is_optional_errno(const json_t *value)
{
    json_int_t number = json_integer_value(value);

    return !value || (json_is_integer(value) && number >= 0 && number <= HIGHEST_ERRNO);
}

static bool are_log_lines(json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (json_unpack(json_array_get(lines, i), "[Is]", &(json_int_t){ 0 },
                        &(const char *){ NULL }) < 0)
            return false;
    return !lines || json_is_array(lines);
}

/* The object may be missing. */
static bool check_members(json_t *object, value_check check, const char **bad_key)
{
    json_t *value;

    if (!json_is_object(object))
        return !object;
    json_object_foreach(object, *bad_key, value)
        if (!check(value, bad_key))
            return false;
    return true;
}

static bool is_name(json_t *value, const char **bad_key)
{
    (void)bad_key;
    return json_is_string(value);
}

static bool is_reply(json_t *value, const char **bad_key)
{
    size_t length = json_string_length(value);

    (void)bad_key;
    if (!json_is_string(value))
        return is_optional_errno(value) && json_integer_value(value) != 0;
    return length % 2 == 0 && strspn(json_string_value(value), "0123456789abcdefABCDEF") == length;
}

static bool is_path(json_t *value, const char **bad_key)
{
    json_t *replies = NULL;
    json_int_t size = 0;
    const char *target;

    for (enum wg_operation operation = 0; operation < WG_OPERATION_COUNT; operation++)
        if (!is_optional_errno(json_object_get(value, wg_operation_name(operation))))
            return false;
    return json_unpack(value, "{s?I, s?s, s?o}", "size", &size, "target", &target, "replies",
                       &replies) == 0 &&
           size >= 0 && check_members(replies, is_reply, bad_key);
}

/* Returns the first key with a malformed value, or NULL. */
static const char *find_bad_key(json_t *root)
{
    static const struct {
        const char *key;
        value_check check;
    } objects[] = { { "users", is_name }, { "device_names", is_name }, { "paths", is_path } };

    if (!is_optional_errno(json_object_get(root, "kernel_log")))
        return "kernel_log";
    if (!are_log_lines(json_object_get(root, "kernel_lines")))
        return "kernel_lines";
    for (size_t i = 0; i < WG_ARRAY_LEN(objects); i++) {
        const char *key = objects[i].key;

        if (!check_members(json_object_get(root, key), objects[i].check, &key))
            return key;
    }
    return NULL;
}

int wg_manifest_parse(struct wg_span text, json_t **ret, struct wg_problem *ret_problem)
{
    const char *format;
    json_int_t version;
    json_error_t syntax;

    json_auto_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &syntax);
    if (!root)
        return wg_problem_set(ret_problem, "line %d: %s", syntax.line, syntax.text);
    if (json_unpack(root, "{s:s, s:I}", "format", &format, "version", &version) < 0 ||
        strcmp(format, WG_CAPTURE_FORMAT) != 0)
        return wg_problem_set(ret_problem, "it does not name a version of the capture format");
    if (version != 1)
        return wg_problem_set(ret_problem,
                              "capture format version %" JSON_INTEGER_FORMAT
                              " is unknown to wavegauge " WG_VERSION ", whose newest is version %d",
                              version, WG_CAPTURE_VERSION);

    const char *bad_key = find_bad_key(root);
    if (bad_key)
        return wg_problem_set(ret_problem, "\"%s\": malformed", bad_key);
    *ret = WG_STEAL(root);
    return 0;
}
