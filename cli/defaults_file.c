#include "cli/defaults_file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "wavegauge/log.h"
#include "wavegauge/settings.h"
#include "wavegauge/text.h"

#define FLAG "--defaults-file="
#define VARIABLE "WAVEGAUGE_OPTIONS"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Takes the value from the start of `rest`. Returns whether a comment follows it. */
static bool take_value(struct wg_span rest, struct wg_span *ret)
{
    bool quoted = rest.size > 0 && (rest.data[0] == '"' || rest.data[0] == '\'');
    char end = quoted ? rest.data[0] : '\n';
    size_t at = quoted;

    for (; at < rest.size && rest.data[at] != end; at++) {
        if (!quoted && at > 0 && rest.data[at] == '#' && isblank((unsigned char)rest.data[at - 1]))
            break;
        at += rest.data[at] == '\\' && at + 1 < rest.size;
    }
    *ret = (struct wg_span){ rest.data + quoted, at - quoted };

    for (at += quoted; at < rest.size && isblank((unsigned char)rest.data[at]);)
        at++;
    return at < rest.size && rest.data[at] == '#';
}

/* Splits a value as systemd does, at white space that is not between quotes. */
static void add_words(struct wg_span value, struct wg_buffer *ret)
{
    bool in_word = false;
    char quote = 0;

    for (const char *c = value.data; c < value.data + value.size; c++) {
        if (*c == '\\')
            continue;

        if (!quote && isspace((unsigned char)*c)) {
            wg_buffer_add(ret, "", in_word);
            in_word = false;
            continue;
        }
        in_word = true;
        if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = quote ? 0 : *c;
        else
            wg_buffer_add(ret, c, 1);
    }
    wg_buffer_add(ret, "", in_word);
}

bool wg_defaults_file_parse(struct wg_span text, struct wg_buffer *ret)
{
    const char *end = text.data + text.size;
    struct wg_span value = { 0 };
    bool misread = false;

    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        bool skipped = wg_span_skip(&line, BYTE_ORDER_MARK);

        line = wg_span_trim(line);
        skipped |= wg_span_skip(&line, "export");
        line = wg_span_trim(line);
        if (!wg_span_skip(&line, VARIABLE))
            continue;

        line = wg_span_trim(line);
        if (!wg_span_skip(&line, "="))
            continue;

        const char *start = wg_span_trim(line).data;
        misread = take_value((struct wg_span){ start, (size_t)(end - start) }, &value) || skipped;
    }
    if (value.size > 0)
        add_words(value, ret);
    return misread;
}

/* Returns how many of the first `count` arguments are the words of the variable's value. */
static int count_expanded(const char *value, char *const *arguments, int count)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer words = { 0 };
    int matched = 0;

    add_words(wg_span_of(value), &words);
    for (size_t at = 0; at < words.size && matched < count; at += strlen(words.data + at) + 1) {
        if (strcmp(words.data + at, arguments[matched]) != 0)
            break;
        matched++;
    }
    return matched;
}

/* Appends the options that replace the flag. Returns how many later arguments they replace too. */
static int read_options(const char *path, char *const *later, int count, struct wg_buffer *ret,
                        struct wg_problem *problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const char *from_systemd = getenv(VARIABLE);

    /* systemd reads the file as root, so it may succeed where we fail. */
    int r = wg_settings_read_file(path, &text);
    if (r < 0 && from_systemd)
        return 0;
    if (r == -ENOENT) {
        wg_log(WG_LOG_WARN, "%s does not exist, so it gives no options", path);
        return 0;
    }
    if (r < 0)
        return wg_problem_set(problem, "cannot read %s: %s", path, wg_error_text(r));
    if (memchr(text.data, '\0', text.size))
        return wg_problem_set(problem, "%s has a NUL byte; save the file as UTF-8", path);

    /* systemd ends a line at a carriage return too. */
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.data[i] == '\r' && text.data[i + 1] != '\n')
            text.data[i] = '\n';

    bool misread = wg_defaults_file_parse(wg_buffer_span(&text), ret);
    if (from_systemd && !misread)
        ret->size = 0;
    return from_systemd && misread ? count_expanded(from_systemd, later, count) : 0;
}

int wg_defaults_file_apply(int *argc, char ***argv, struct wg_problem *ret_problem)
{
    static struct wg_buffer words;
    static char **arguments;
    char **given = *argv;
    int at = 1;

    /* The words after `run` may be another program's. */
    while (at < *argc && strncmp(given[at], FLAG, strlen(FLAG)) != 0)
        at = strcmp(given[at], "run") == 0 ? *argc : at + 1;
    if (at >= *argc)
        return 0;

    wg_buffer_clear(&words);
    int replaced =
        read_options(given[at] + strlen(FLAG), given + at + 1, *argc - at - 1, &words, ret_problem);
    if (replaced < 0)
        return replaced;
    for (int i = at + 1 + replaced; i < *argc; i++)
        wg_buffer_add(&words, given[i], strlen(given[i]) + 1);

    free(arguments);
    arguments = calloc((size_t)at + words.size + 1, sizeof(*arguments));
    if (!arguments || words.failed)
        return wg_problem_set(ret_problem, "out of memory");

    memcpy(arguments, given, (size_t)at * sizeof(*arguments));
    for (size_t used = 0; used < words.size; used += strlen(words.data + used) + 1)
        arguments[at++] = words.data + used;
    *argc = at;
    *argv = arguments;
    return 0;
}
