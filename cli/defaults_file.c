#include "cli/defaults_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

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

/* As systemd splits a variable: at white space that is not between quotes. */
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

bool wg_defaults_file_reread(struct wg_span text, struct wg_buffer *ret)
{
    const char *end = text.data + text.size;
    struct wg_span value = { 0 };
    bool misread = false;

    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        bool skipped = wg_span_skip(&line, BYTE_ORDER_MARK);

        line = wg_span_trim(line);
        skipped |= wg_span_skip(&line, "export");
        line = wg_span_trim(line);
        if (!wg_span_skip(&line, "WAVEGAUGE_OPTIONS"))
            continue;

        line = wg_span_trim(line);
        if (!wg_span_skip(&line, "="))
            continue;

        const char *start = wg_span_trim(line).data;
        misread = take_value((struct wg_span){ start, (size_t)(end - start) }, &value) || skipped;
    }
    if (misread)
        add_words(value, ret);
    return misread;
}

/* A file that cannot be read leaves systemd's reading of it to stand. */
static bool reread_file(const char *path, struct wg_buffer *ret)
{
    WG_CLEANUP(wg_freep) char *text = NULL;
    size_t room = 0;

    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    ssize_t size = getdelim(&text, &room, '\0', file);
    (void)fclose(file);
    return size > 0 && wg_defaults_file_reread(wg_span_of(text), ret);
}

int wg_defaults_file_apply(int *argc, char ***argv)
{
    static struct wg_buffer words;
    static char **replaced;
    char **given = *argv;
    int at = 1;

    while (at < *argc && strncmp(given[at], WG_DEFAULTS_FLAG, strlen(WG_DEFAULTS_FLAG)) != 0)
        at++;
    if (at >= *argc)
        return 0;

    if (!reread_file(given[at] + strlen(WG_DEFAULTS_FLAG), &words)) {
        for (int i = at + 1; i < *argc; i++)
            wg_buffer_add(&words, given[i], strlen(given[i]) + 1);
    }

    replaced = calloc((size_t)at + words.size + 1, sizeof(*replaced));
    if (!replaced || words.failed)
        return -ENOMEM;

    memcpy(replaced, given, (size_t)at * sizeof(*replaced));
    for (size_t used = 0; used < words.size; used += strlen(words.data + used) + 1)
        replaced[at++] = words.data + used;
    *argc = at;
    *argv = replaced;
    return 0;
}
