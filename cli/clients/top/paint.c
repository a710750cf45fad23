#include "cli/clients/top/paint.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/clients/terminal_text.h"
#include "cli/usage/programs.h"
#include "wavegauge/text.h"

#define ESCAPE_DELAY_MS 50

static const struct {
    short colour; /* -1 is the terminal's own */
    attr_t attributes;
} styles[WG_STYLE_COUNT] = {
    [WG_STYLE_PLAIN] = { -1, A_NORMAL },
    [WG_STYLE_FAINT] = { -1, A_DIM },
    [WG_STYLE_ACCENT] = { COLOR_CYAN, A_NORMAL },
    [WG_STYLE_GOOD] = { COLOR_GREEN, A_BOLD },
    [WG_STYLE_WARNING] = { COLOR_YELLOW, A_BOLD },
    [WG_STYLE_CRITICAL] = { COLOR_RED, A_BOLD },
    [WG_STYLE_UNKNOWN] = { COLOR_MAGENTA, A_BOLD },
};

static bool in_colour;

/* We keep our own position, because ncurses moves to the next line after the last column. */
static struct {
    int y;
    int x;
} pen;

/* The tarball's ncurses cannot read the host's descriptions of terminals, so it brings its own. */
static void offer_bundled_terminals(void)
{
    char client[PATH_MAX], bundled[PATH_MAX];

    if (wg_program_path(WG_PROGRAM_CLIENT, client) == 0 &&
        wg_text_format(bundled, sizeof(bundled), "%s/../../lib/wavegauge/terminfo",
                       dirname(client)) &&
        access(bundled, F_OK) == 0)
        setenv("TERMINFO_DIRS", bundled, 1);
}

SCREEN *wg_paint_open(void)
{
    const char *no_colour = getenv("NO_COLOR");

    offer_bundled_terminals();

    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return NULL;
    if (!tigetstr("cup")) {
        wg_paint_close(screen);
        return NULL;
    }

    /* Until it has been suspended once, ncurses flushes its output at every move of the cursor. */
    endwin();
    refresh();

    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1); /* Looking for keys in the middle of a refresh costs a system call a line. */
    set_escdelay(ESCAPE_DELAY_MS);

    in_colour = !(no_colour && no_colour[0]) && has_colors() && start_color() == OK &&
                use_default_colors() == OK;
    for (short style = 1; in_colour && style < WG_STYLE_COUNT; style++)
        init_pair(style, styles[style].colour, -1);
    return screen;
}

void wg_paint_close(SCREEN *screen)
{
    endwin();
    delscreen(screen);
}

attr_t wg_paint_style(enum wg_style style)
{
    return styles[style].attributes | (in_colour ? COLOR_PAIR(style) : A_NORMAL);
}

void wg_paint_move(int y, int x)
{
    pen.y = y;
    pen.x = x;
}

void wg_paint(attr_t attributes, const char *text)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer fitted = { 0 };
    struct wg_span word = wg_span_of(text);
    int room = COLS - pen.x;

    /* Padding that is cut off needs no mark. */
    while (word.size > 0 && word.data[word.size - 1] == ' ')
        word.size--;
    WG_CLEANUP(wg_freep) char *unpadded = strndup(text, word.size);
    if (!unpadded || room <= 0)
        return;

    int used = wg_terminal_add(&fitted, unpadded, room);
    int padding = WG_MIN((int)strlen(text + word.size), room - used);
    wg_buffer_printf(&fitted, "%*s", padding, "");
    if (!fitted.failed) {
        attrset((int)attributes);
        mvaddstr(pen.y, pen.x, fitted.data);
    }
    pen.x += used + padding;
}

void wg_paint_format(attr_t attributes, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    wg_paint(attributes, text);
}

void wg_paint_buffer(attr_t attributes, struct wg_buffer *text)
{
    if (text->size > 0 && !text->failed)
        wg_paint(attributes, text->data);
    wg_buffer_clear(text);
}

void wg_paint_rest_of_line(attr_t attributes)
{
    if (pen.x < COLS)
        mvhline(pen.y, pen.x, ' ' | attributes, COLS - pen.x);
}

void wg_paint_right(attr_t attributes, const char *text)
{
    int x = COLS - wg_terminal_width(text);

    if (x > pen.x) {
        pen.x = x;
        wg_paint(attributes, text);
    }
}

int wg_paint_paragraph(int y, int indent, attr_t attributes, const char *text)
{
    for (; *text; y++) {
        struct wg_span line = wg_terminal_first_line(text, COLS - indent);

        if (y > 0 && y < LINES - 1) {
            wg_paint_move(y, indent);
            wg_paint_format(attributes, "%.*s", (int)line.size, line.data);
        }
        text += line.size + strspn(text + line.size, " ");
    }
    return y;
}
