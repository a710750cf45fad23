/* Copies a trace without what identifies the machine or its users. This file does the hardware's
 * files. */
#include "hw/io/capture/scrub.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Replacement ids count up from here, which keeps them at their full length. */
#define FIRST_ID UINT64_C(0x5747000000000000)

#define MAC_ADDRESS_DIGITS 12

unsigned wg_scrubber_number(struct wg_scrubber *scrubber, const char *kind, struct wg_span value)
{
    if (!json_object_get(scrubber->stand_ins, kind))
        wg_trace_set(scrubber->to, scrubber->stand_ins, kind, json_object());

    /* The value may hold any byte, and before jansson 2.14 a key ends at the first zero. */
    WG_CLEANUP(wg_buffer_free) struct wg_buffer key = { 0 };
    wg_buffer_printf(&key, "0x");
    for (size_t i = 0; i < value.size; i++)
        wg_buffer_printf(&key, "%02x", (unsigned char)value.data[i]);
    if (key.failed) {
        scrubber->to->failed = true;
        return 0;
    }

    json_t *numbers = json_object_get(scrubber->stand_ins, kind);
    json_t *known = json_object_get(numbers, key.data);
    if (known)
        return (unsigned)json_integer_value(known);

    unsigned number = (unsigned)json_object_size(numbers) + 1;
    wg_trace_set(scrubber->to, numbers, key.data, json_integer(number));
    return number;
}

struct wg_trace_entry *wg_scrubber_copy(struct wg_scrubber *scrubber,
                                        const struct wg_trace_entry *entry, const char *path)
{
    struct wg_trace_entry *copy = wg_trace_add(scrubber->to, path);
    if (!copy)
        return NULL;

    memcpy(copy->errors, entry->errors, sizeof(copy->errors));
    copy->exists = entry->exists;
    copy->opened = entry->opened;
    copy->listed = entry->listed;
    copy->has_content = entry->has_content;
    copy->size = entry->size;
    if (entry->replies && !copy->replies)
        copy->replies = json_incref(entry->replies);
    if (entry->target && !copy->target) {
        copy->target = strdup(entry->target);
        scrubber->to->failed |= !copy->target;
    }
    return copy;
}

static void add_serial(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    text = wg_span_trim(text);
    if (text.size > 0)
        wg_buffer_printf(ret, "SERIAL%04u", wg_scrubber_number(scrubber, "serial", text));
    wg_buffer_add_text(ret, "\n");
}

/* An id gets the same replacement in whichever base a file prints it. 0 means that there is no id.
 */
static void add_id(struct wg_scrubber *scrubber, struct wg_span text, bool hexadecimal,
                   struct wg_buffer *ret)
{
    uint64_t id;

    if ((hexadecimal ? wg_parse_hex(text, &id) : wg_parse_u64(text, &id)) < 0) {
        add_serial(scrubber, text, ret);
        return;
    }
    if (id != 0 && id != UINT64_MAX) {
        struct wg_span bytes = { (const char *)&id, sizeof(id) };

        id = FIRST_ID + wg_scrubber_number(scrubber, "id", bytes);
    }
    wg_buffer_printf(ret, hexadecimal ? "%016" PRIx64 "\n" : "%" PRIu64 "\n", id);
}

static void add_hex_id(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    add_id(scrubber, text, true, ret);
}

static void add_decimal_id(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    add_id(scrubber, text, false, ret);
}

static void add_properties(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    const char *end = text.data + text.size;

    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        struct wg_span value = line;

        if (wg_span_skip(&value, "unique_id ") || wg_span_skip(&value, "hive_id ")) {
            wg_buffer_add(ret, line.data, line.size - value.size);
            add_decimal_id(scrubber, value, ret);
        } else {
            /* A last line that was cut stays so. */
            wg_buffer_add(ret, line.data, line.size + (line.data + line.size < end));
        }
    }
}

/* udev can name an adapter or an interface after its GUID or its MAC address, in hexadecimal. */
static void add_without_addresses(struct wg_scrubber *scrubber, struct wg_span text,
                                  struct wg_buffer *ret)
{
    for (size_t i = 0, length; i < text.size; i += WG_MAX(length, 1)) {
        for (length = 0; i + length < text.size && isxdigit((unsigned char)text.data[i + length]);)
            length++;

        struct wg_span digits = { text.data + i, WG_MAX(length, 1) };
        if (length >= MAC_ADDRESS_DIGITS)
            wg_buffer_printf(ret, "%u", wg_scrubber_number(scrubber, "address", digits));
        else
            wg_buffer_add(ret, digits.data, digits.size);
    }
}

static void copy_network_entry(struct wg_scrubber *scrubber, const struct wg_trace_entry *entry)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer path = { 0 };

    add_without_addresses(scrubber, wg_span_of(entry->path), &path);
    wg_buffer_add(&path, "", 1);
    scrubber->to->failed |= path.failed;

    struct wg_trace_entry *copy = path.failed ? NULL : wg_scrubber_copy(scrubber, entry, path.data);
    if (copy)
        add_without_addresses(scrubber, wg_buffer_span(&entry->content), &copy->content);
}

static bool is_about_the_network(const char *path)
{
    struct wg_span rest = wg_span_of(path);

    return wg_span_skip(&rest, "sys/class/infiniband/") || wg_span_skip(&rest, "sys/class/net/");
}

/* These rules go by file name. The readers open a fixed list of files, and the others describe only
 * the model. */
static const struct {
    const char *name;
    void (*rewrite)(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret);
    void (*blank)(struct wg_buffer *text);
} rules[] = {
    { "serial_number", .rewrite = add_serial },      { "fru_id", .rewrite = add_serial },
    { "fuse_ver", .rewrite = add_serial },           { "unique_id", .rewrite = add_hex_id },
    { "xgmi_device_id", .rewrite = add_decimal_id }, { "xgmi_hive_id", .rewrite = add_decimal_id },
    { "properties", .rewrite = add_properties },     { "hqds", .blank = wg_scrub_hqds },
    { "rls", .blank = wg_scrub_runlists },           { "mqds", .blank = wg_scrub_mqds },
};

static void copy_hardware_entry(struct wg_scrubber *scrubber, const struct wg_trace_entry *entry)
{
    struct wg_trace_entry *copy = wg_scrubber_copy(scrubber, entry, entry->path);
    if (!copy || entry->content.size == 0)
        return;

    const char *name = strrchr(entry->path, '/') + 1;
    size_t rule = 0;
    while (rule < WG_ARRAY_LEN(rules) && strcmp(rules[rule].name, name) != 0)
        rule++;

    if (rule < WG_ARRAY_LEN(rules) && rules[rule].rewrite) {
        rules[rule].rewrite(scrubber, wg_buffer_span(&entry->content), &copy->content);
        return;
    }
    wg_buffer_add(&copy->content, entry->content.data, entry->content.size);
    if (rule < WG_ARRAY_LEN(rules) && !copy->content.failed)
        rules[rule].blank(&copy->content);
}

static bool is_about_hardware(const char *path)
{
    struct wg_span rest = wg_span_of(path);

    if (wg_span_skip(&rest, "sys/fs/cgroup/"))
        return false;
    return wg_span_skip(&rest, "sys/") || wg_span_skip(&rest, "dev/") ||
           wg_span_equals(rest, "proc/sys/kernel/osrelease") ||
           wg_span_equals(rest, "proc/sys/kernel/numa_balancing");
}

int wg_trace_scrub(const struct wg_trace *trace, const char *allocations_path,
                   struct wg_trace **ret)
{
    json_auto_t *stand_ins = json_object();
    struct wg_scrubber scrubber = { .from = trace, .stand_ins = stand_ins };

    if (!stand_ins || wg_trace_new(trace->backend, &scrubber.to) < 0)
        return -ENOMEM;

    struct wg_trace *clean = scrubber.to;
    clean->log_error = trace->log_error;
    clean->failed = json_object_update(clean->device_names, trace->device_names) < 0 ||
                    json_array_extend(clean->log_lines, trace->log_lines) < 0;
    for (const struct wg_trace_entry *each = trace->entries; each; each = each->hh.next)
        if (is_about_the_network(each->path))
            copy_network_entry(&scrubber, each);
        else if (is_about_hardware(each->path))
            copy_hardware_entry(&scrubber, each);
    wg_scrub_processes(&scrubber);
    wg_scrub_allocations(&scrubber, allocations_path);
    wg_trace_sort(clean);

    for (const struct wg_trace_entry *each = clean->entries; each; each = each->hh.next)
        clean->failed |= each->content.failed;
    if (clean->failed) {
        wg_trace_free(clean);
        return -ENOMEM;
    }
    *ret = clean;
    return 0;
}
