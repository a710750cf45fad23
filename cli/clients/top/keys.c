/* What each key does, in each mode of the screen. */
#include <curses.h>
#include <limits.h>

#include "cli/clients/top/view.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter)&0x1f)
#define FAR 1000000

static bool is_enter(int key)
{
    return key == '\n' || key == KEY_ENTER;
}

/* Returns how many lines the key moves, or 0. */
static long distance_of(int key, int page)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_PPAGE:
        return -page;
    case KEY_NPAGE:
        return page;
    case KEY_HOME:
        return -FAR;
    case KEY_END:
        return FAR;
    default:
        return 0;
    }
}

/* The cursor goes to the top, where the new order shows. */
static void sort_in_direction(struct wg_top_pane *pane, bool descending)
{
    pane->descending = descending;
    pane->selected = 0;
    pane->selected_name[0] = '\0';
}

/* A column that is not on the screen is passed over. */
static void sort_by_neighbour(struct wg_top_pane *pane, bool forwards)
{
    const struct wg_column *columns = pane->table.columns;
    size_t count = 1;

    while (columns[count].title)
        count++;
    for (size_t tries = 0; tries < count; tries++) {
        pane->sort_column = (pane->sort_column + (forwards ? 1 : count - 1)) % count;
        if (columns[pane->sort_column].kind != WG_COLUMN_METER &&
            pane->table.widths[pane->sort_column] > 0)
            break;
    }
    sort_in_direction(pane, columns[pane->sort_column].largest_first);
}

/* These keys work both with and without the menu for sorting. */
static void press_for_tables(struct wg_top_view *view, int key)
{
    if (key == '\t' || key == KEY_BTAB)
        view->on_processes = !view->on_processes;
    else if (key == '<' || key == '>')
        sort_by_neighbour(wg_top_view_pane(view), key == '>');
    else if (key == '+' || key == '-')
        sort_in_direction(wg_top_view_pane(view), key == '-');
}

static void press_while_sorting(struct wg_top_view *view, int key)
{
    if (is_enter(key) || key == ESCAPE || key == KEY_F(6) || key == 's' || key == 'q')
        view->mode = WG_TOP_WATCHING;
    else if (key == KEY_LEFT || key == KEY_UP)
        press_for_tables(view, '<');
    else if (key == KEY_RIGHT || key == KEY_DOWN)
        press_for_tables(view, '>');
    else
        press_for_tables(view, key);
}

static void press_while_filtering(struct wg_top_view *view, int key)
{
    size_t length = strlen(view->filter);

    if (key == ESCAPE || key == CONTROL('u')) {
        length = 0;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length > 0 && (view->filter[--length] & 0xc0) == 0x80)
            continue; /* This byte is in the middle of a UTF-8 character. */
    } else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(view->filter)) {
        view->filter[length++] = (char)key;
    }
    view->filter[length] = '\0';

    if (is_enter(key) || key == ESCAPE || key == KEY_F(4))
        view->mode = WG_TOP_WATCHING;
}

static void press_on_page(struct wg_top_view *view, int key)
{
    long distance = distance_of(key, LINES - 3);

    view->page_scroll += (int)distance;
    if (distance == 0)
        view->mode = WG_TOP_WATCHING;
}

static void press_while_watching(struct wg_top_view *view, int key)
{
    view->page_scroll = 0;
    switch (key) {
    case KEY_F(1):
    case 'h':
    case '?':
        view->mode = WG_TOP_HELP;
        break;
    case KEY_F(2):
    case 'f':
        view->mode = WG_TOP_FINDINGS;
        break;
    case KEY_F(3):
    case 'p':
        view->gpu_rows = view->by_partition ? WG_TOP_BY_GPU : WG_TOP_BY_PARTITION;
        break;
    case KEY_F(4):
    case '/':
        view->mode = WG_TOP_FILTERING;
        break;
    case KEY_F(5):
    case 'i':
    case '\n':
    case KEY_ENTER:
        wg_top_view_show_kernels(view);
        break;
    case KEY_F(6):
    case 's':
        view->mode = WG_TOP_SORTING;
        break;
    case ESCAPE:
        view->quit = !view->filter[0];
        view->filter[0] = '\0';
        break;
    case 'q':
        view->quit = true;
        break;
    default:
        press_for_tables(view, key);
    }
}

void wg_top_press(struct wg_top_view *view, int key)
{
    struct wg_top_pane *pane = wg_top_view_pane(view);
    long distance = distance_of(key, WG_MAX(pane->height, 1));

    if (view->mode == WG_TOP_WATCHING && distance != 0) {
        wg_top_pane_move(pane, distance);
        return;
    }

    if (key == KEY_F(10))
        view->quit = true;
    else if (key == KEY_RESIZE || key == CONTROL('l'))
        clearok(curscr, true);
    else if (view->mode == WG_TOP_WATCHING)
        press_while_watching(view, key);
    else if (view->mode == WG_TOP_SORTING)
        press_while_sorting(view, key);
    else if (view->mode == WG_TOP_FILTERING)
        press_while_filtering(view, key);
    else
        press_on_page(view, key);

    /* The caller rebuilds once for a whole pasted filter, since that is slow on a crowded node. */
    view->needs_rebuild = view->mode == WG_TOP_FILTERING;
    if (!view->needs_rebuild)
        wg_top_view_rebuild(view, wg_top_room_for_gpus());
}
