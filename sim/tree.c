#include "sim/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "wavegauge/text.h"

#define MAX_LINKS 8

const struct wg_sim_node wg_sim_empty_directory[] = { { 0 } };

static const struct wg_sim_node root = { .name = "", .children = wg_sim_root };

static struct wg_sim_place place_of_root(struct wg_sim *sim)
{
    return (struct wg_sim_place){ .sim = sim, .now = wg_sim_now(sim), .node = &root, .inode = 1 };
}

static bool is_end(const struct wg_sim_node *node)
{
    return !node->name && !node->children;
}

static enum wg_sim_member enter(struct wg_sim_place *place, const struct wg_sim_node *node,
                                size_t index)
{
    enum wg_sim_member found = index == 0 ? WG_SIM_PRESENT : WG_SIM_NO_MORE;
    uint64_t position = node - place->node->children;

    place->node = node;
    if (node->member)
        found = node->member(place, index);
    if (found != WG_SIM_PRESENT)
        return found;
    if (node->exists && !node->exists(place))
        return WG_SIM_ABSENT;

    wg_sim_renew(place, position << 32 | index);
    return WG_SIM_PRESENT;
}

/* Compares the fixed parts of a node's name, and gives what stands in place of its '#' or '*'. */
static bool fits(const char *pattern, struct wg_span name, char *ret_marker, struct wg_span *ret)
{
    size_t prefix = 0;

    for (; pattern[prefix] && pattern[prefix] != '#' && pattern[prefix] != '*'; prefix++)
        if (prefix == name.size || pattern[prefix] != name.data[prefix])
            return false;

    *ret_marker = pattern[prefix];
    if (!pattern[prefix])
        return prefix == name.size;

    const char *suffix = pattern + prefix + 1;
    size_t length = strlen(suffix);
    if (name.size <= prefix + length || memcmp(name.data + name.size - length, suffix, length) != 0)
        return false;

    *ret = (struct wg_span){ name.data + prefix, name.size - prefix - length };
    return true;
}

static bool find_child(struct wg_sim_place *place, struct wg_span name, struct wg_sim_trail *trail)
{
    size_t depth = trail->length;

    for (const struct wg_sim_node *node = place->node->children; !is_end(node); node++) {
        struct wg_span variable = { 0 };
        uint64_t number = 0;
        char marker = 0;

        if (node->name && !fits(node->name, name, &marker, &variable))
            continue;
        if (marker == '#' && wg_parse_u64(variable, &number) < 0)
            continue;

        for (size_t index = 0;; index++) {
            struct wg_sim_place child = *place;
            enum wg_sim_member found = enter(&child, node, index);

            if (found == WG_SIM_NO_MORE)
                break;
            if (found == WG_SIM_ABSENT || (marker == '#' && child.number != number) ||
                (marker == '*' && !wg_span_equals(variable, child.text)))
                continue;

            trail->steps[depth].node = node;
            trail->steps[depth].index = index;
            trail->length = depth + 1;
            if (node->name || find_child(&child, name, trail)) {
                *place = child;
                return true;
            }
        }
    }
    return false;
}

/* Writes the path that results from replacing its component `link` with the link's target. */
static int follow(const struct wg_sim_place *place, const char *path, struct wg_span link,
                  char ret[WG_PATH_SIZE])
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer content = { 0 };
    int r = wg_sim_tree_read(place, &content);
    if (r < 0)
        return r;

    struct wg_span target = wg_buffer_span(&content);
    size_t kept = wg_span_skip(&target, "/") ? 0 : (size_t)(link.data - path);
    while (kept > 0 && wg_span_skip(&target, "../")) {
        do
            kept--;
        while (kept > 0 && path[kept - 1] != '/');
    }

    return wg_text_format(ret, WG_PATH_SIZE, "%.*s%.*s%s", (int)kept, path, (int)target.size,
                          target.data, link.data + link.size)
               ? 0
               : -ENAMETOOLONG;
}

static int find(struct wg_sim *sim, const char *path, bool follow_last, unsigned links,
                struct wg_sim_place *place, struct wg_sim_trail *trail)
{
    struct wg_span rest = wg_span_of(path);
    struct wg_span name;

    *place = place_of_root(sim);
    trail->length = 0;
    while (wg_span_next_field(&rest, '/', &name)) {
        if (name.size == 0 || wg_span_equals(name, "."))
            continue;
        if (!place->node->children)
            return -ENOTDIR;
        if (!find_child(place, name, trail))
            return -ENOENT;

        if (place->node->is_link && (follow_last || rest.size > 0)) {
            char next[WG_PATH_SIZE];
            int r = links < MAX_LINKS ? follow(place, path, name, next) : -ELOOP;

            return r < 0 ? r : find(sim, next, follow_last, links + 1, place, trail);
        }
    }
    return 0;
}

int wg_sim_tree_find(struct wg_sim *sim, const char *path, bool follow_last,
                     struct wg_sim_place *ret, struct wg_sim_trail *ret_trail)
{
    struct wg_sim_trail unwanted;

    return find(sim, path, follow_last, 0, ret, ret_trail ? ret_trail : &unwanted);
}

bool wg_sim_tree_retrace(struct wg_sim *sim, const struct wg_sim_trail *trail,
                         struct wg_sim_place *ret)
{
    *ret = place_of_root(sim);
    for (size_t i = 0; i < trail->length; i++)
        if (enter(ret, trail->steps[i].node, trail->steps[i].index) != WG_SIM_PRESENT)
            return false;
    return true;
}

static int visit_entry(const struct wg_sim_place *place, wg_io_visit visit, void *context)
{
    const char *pattern = place->node->name;
    int prefix = (int)strcspn(pattern, "#*");
    char name[WG_PATH_SIZE];
    struct wg_io_entry entry = { pattern[prefix] ? name : pattern, place->inode };

    if (pattern[prefix] == '#')
        wg_text_format(name, sizeof(name), "%.*s%" PRIu64 "%s", prefix, pattern, place->number,
                       pattern + prefix + 1);
    else if (pattern[prefix] == '*')
        wg_text_format(name, sizeof(name), "%.*s%s%s", prefix, pattern, place->text,
                       pattern + prefix + 1);
    return visit(context, &entry);
}

int wg_sim_tree_list(const struct wg_sim_place *place, wg_io_visit visit, void *context)
{
    if (!place->node->children)
        return -ENOTDIR;

    for (const struct wg_sim_node *node = place->node->children; !is_end(node); node++) {
        for (size_t index = 0;; index++) {
            struct wg_sim_place child = *place;
            enum wg_sim_member found = enter(&child, node, index);

            if (found == WG_SIM_NO_MORE)
                break;
            if (found == WG_SIM_ABSENT)
                continue;

            int r = node->name ? visit_entry(&child, visit, context)
                               : wg_sim_tree_list(&child, visit, context);
            if (r != 0)
                return r;
        }
    }
    return 0;
}

static int reach_hardware(const struct wg_sim_place *place)
{
    if (place->node->access == WG_SIM_FROM_FIRMWARE) {
        bool newest = wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3;

        if (wg_sim_device_resetting(place->device, place->now))
            return newest ? -EBUSY : -EPERM;
        if (newest && wg_sim_device_suspended(place->sim, place->device, place->now))
            return -EBUSY;
    }
    wg_sim_device_wake(place->sim, place->device, place->now);
    return 0;
}

int wg_sim_tree_read(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_node *node = place->node;

    if (node->children)
        return -EISDIR;

    int r = node->access == WG_SIM_FROM_MEMORY ? 0 : reach_hardware(place);
    if (r < 0)
        return r;

    wg_buffer_clear(ret);
    if (node->access == WG_SIM_FROM_FIRMWARE &&
        wg_sim_device_ails(place->device, WG_SIM_DEAD, place->now))
        return 0;
    if (node->read)
        r = node->read(place, ret);
    else if (node->content)
        wg_buffer_add_text(ret, node->content);
    return ret->failed ? -ENOMEM : r;
}

int wg_sim_print_number(struct wg_buffer *ret, uint64_t value)
{
    wg_buffer_printf(ret, "%" PRIu64 "\n", value);
    return 0;
}
