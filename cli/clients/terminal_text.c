#include "cli/clients/terminal_text.h"

#include <langinfo.h>
#include <string.h>
#include <wchar.h>

#define LATEST_TIMESTAMP 1e11

struct character {
    size_t size;
    int width;
    bool printable;
};

static struct character character_at(const char *text)
{
    mbstate_t state = { 0 };
    wchar_t wide = 0;

    if (*text >= ' ' && *text <= '~')
        return (struct character){ 1, 1, true };

    size_t size = mbrtowc(&wide, text, strnlen(text, MB_CUR_MAX), &state);
    if (size > MB_CUR_MAX || size == 0)
        return (struct character){ 1, 1, false };

    int width = wcwidth(wide);
    return (struct character){ size, width < 0 ? 1 : width, width >= 0 };
}

bool wg_terminal_has_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

int wg_terminal_width(const char *text)
{
    int width = 0;

    while (*text) {
        struct character next = character_at(text);

        width += next.width;
        text += next.size;
    }
    return width;
}

int wg_terminal_add(struct wg_buffer *line, const char *text, int width)
{
    bool cut = width > 0 && wg_terminal_width(text) > width;
    const char *mark = !cut ? "" : wg_terminal_has_unicode() ? "…" : "~";
    char *end = wg_buffer_room(line, strlen(text) + strlen(mark) + 1);
    int used = 0;

    while (end && *text) {
        struct character next = character_at(text);

        if (used + next.width + cut > width)
            break;
        end = mempcpy(end, next.printable ? text : "?", next.printable ? next.size : 1);
        used += next.width;
        text += next.size;
    }
    if (end)
        line->size = (size_t)(stpcpy(end, mark) - line->data);
    return used + cut;
}

struct wg_span wg_terminal_first_line(const char *text, int width)
{
    const char *space = NULL;
    const char *at = text;

    for (int used = 0; *at;) {
        struct character next = character_at(at);

        if (*at == ' ')
            space = at;
        used += next.width;
        if (used > width && at > text)
            return (struct wg_span){ text, (size_t)((space && space > text ? space : at) - text) };
        at += next.size;
    }
    return wg_span_of(text);
}

const char *wg_format_time(double timestamp, enum wg_time_style style, const char *otherwise,
                           char ret[WG_TIME_SIZE])
{
    time_t seconds = timestamp > 0 && timestamp < LATEST_TIMESTAMP ? (time_t)timestamp : 0;
    struct tm time;

    if (seconds == 0 || !(style == WG_TIME_UTC ? gmtime_r : localtime_r)(&seconds, &time))
        return otherwise;

    size_t length = strftime(ret, WG_TIME_SIZE,
                             style == WG_TIME_OF_DAY ? "%T"
                             : style == WG_TIME_UTC  ? "%F %T UTC"
                                                     : "%F %T",
                             &time);
    return length > 0 ? ret : otherwise;
}
