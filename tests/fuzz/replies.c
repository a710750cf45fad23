#include "tests/fuzz/replies.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/export/api.h"
#include "daemon/export/exposition.h"
#include "tests/fuzz/fuzz.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* Returns what follows the closing quote. */
static const char *skip_label_value(const char *at)
{
    for (; *at != '"'; at++) {
        WG_FUZZ_REQUIRE((unsigned char)*at >= ' ');
        if (*at == '\\') {
            at++;
            WG_FUZZ_REQUIRE(*at == '\\' || *at == '"' || *at == 'n');
        }
    }
    return at + 1;
}

/* Returns the next line. */
static const char *check_sample(const char *line, json_t *seen)
{
    const char *at = line + strspn(line, NAME_LETTERS);
    char *end;

    if (*at == '{') {
        do {
            at += 1 + strspn(at + 1, NAME_LETTERS);
            WG_FUZZ_REQUIRE(at[0] == '=' && at[1] == '"');
            at = skip_label_value(at + 2);
        } while (*at == ',');
        WG_FUZZ_REQUIRE(*at == '}');
        at++;
    }

    /* As a key, it must be valid UTF-8 too. */
    size_t length = (size_t)(at - line);
    bool is_new = !json_object_getn(seen, line, length);
    if (!is_new)
        (void)fprintf(stderr, "%.*s\n", (int)length, line);
    WG_FUZZ_REQUIRE(is_new && json_object_setn_new(seen, line, length, json_null()) == 0);

    double value = strtod(at, &end);
    WG_FUZZ_REQUIRE(*at == ' ' && end > at && *end == '\n' && isfinite(value));
    return end + 1;
}

static void check_text(const struct wg_output *output, struct wg_buffer *text)
{
    json_t *seen = json_object();

    WG_FUZZ_REQUIRE(wg_exposition_write(output, WG_EXPOSITION_TEXT, text) == 0);
    wg_buffer_add(text, "", 1);
    WG_FUZZ_REQUIRE(strlen(text->data) == text->size - 1);

    for (const char *line = text->data; *line;) {
        const char *end = strchr(line, '\n');

        WG_FUZZ_REQUIRE(end);
        line = *line == '#' ? end + 1 : check_sample(line, seen);
    }
    json_decref(seen);
}

void wg_fuzz_check_replies(const struct wg_output *output)
{
    /* The snapshot holds the other documents. */
    static const enum wg_api_document documents[] = { WG_API_SNAPSHOT, WG_API_HISTORY,
                                                      WG_API_EVENTS };
    struct wg_buffer text = { 0 };

    check_text(output, &text);
    for (size_t i = 0; i < WG_ARRAY_LEN(documents); i++) {
        wg_buffer_clear(&text);
        WG_FUZZ_REQUIRE(wg_api_write(output, documents[i], NULL, &text) == 0);

        json_t *json = json_loadb(text.data, text.size,
                                  JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
        WG_FUZZ_REQUIRE(json_is_object(json));
        json_decref(json);
    }
    wg_buffer_free(&text);
}
