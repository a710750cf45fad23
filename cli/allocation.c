/* Prints an allocation file, so that a scheduler's prolog need not write JSON. */
#include <string.h>

#include "cli/commands.h"
#include "cli/usage/command_line.h"
#include "hw/allocations/format.h"
#include "wavegauge/text.h"

static struct settings {
    const char *names[WG_JOB_NAME_COUNT], *cgroup, *devices;
    uint32_t uid;
} settings;

static bool set_uid(void *field, const char *value)
{
    return !value[0] || wg_parse_numbered_name(value, "", field);
}

/* A prolog passes on its variables whether or not they are set, so an empty value is no error. */
#define TEXT_FLAG(flag, what, summary, member)                                                     \
    {                                                                                              \
        flag, what, summary, "text", wg_flag_set_any_text, offsetof(struct settings, member), NULL \
    }

static const struct wg_flag flags[] = {
    TEXT_FLAG("--devices", "LIST", "render nodes or PCI addresses, with commas", devices),
    TEXT_FLAG("--owner", "TEXT", "the job's user", names[WG_JOB_USER]),
    { "--uid", "NUMBER", "that user's id", "a number", set_uid, offsetof(struct settings, uid),
      NULL },
    TEXT_FLAG("--name", "TEXT", "the job's name", names[WG_JOB_NAME]),
    TEXT_FLAG("--account", "TEXT", "its account", names[WG_JOB_ACCOUNT]),
    TEXT_FLAG("--queue", "TEXT", "its queue", names[WG_JOB_QUEUE]),
    TEXT_FLAG("--array-id", "TEXT", "its place in an array", names[WG_JOB_ARRAY_ID]),
    TEXT_FLAG("--alias", "TEXT", "its other id", names[WG_JOB_ALIAS]),
    TEXT_FLAG("--cgroup", "PATH", "the file counts only while this exists", cgroup),
    { 0 },
};

/* A job's name may hold any byte, and JSON only UTF-8. */
static json_t *clean_json(struct wg_span text)
{
    char copy[WG_PATH_SIZE];

    wg_span_copy(text, copy, sizeof(copy));
    wg_text_clean_line(copy);
    return json_string(copy);
}

static void add_text(json_t *file, const char *key, const char *text)
{
    if (text && text[0])
        json_object_set_new(file, key, clean_json(wg_span_of(text)));
}

static json_t *file_json(struct wg_span kind)
{
    json_t *devices = json_array();

    for (const char *at = settings.devices ?: ""; *(at += strspn(at, ", "));) {
        struct wg_span device = { at, strcspn(at, ",") };

        json_array_append_new(devices, clean_json(device));
        at += device.size;
    }

    json_t *file = json_pack("{si so so}", "version", WG_ALLOCATION_VERSION, "workload_kind",
                             clean_json(kind), "devices", devices);
    for (enum wg_job_name name = 0; name < WG_JOB_NAME_COUNT; name++)
        add_text(file, wg_allocation_key(name), settings.names[name]);
    add_text(file, "cgroup", settings.cgroup);
    if (settings.uid != 0)
        json_object_set_new(file, "uid", json_integer(settings.uid));
    return file;
}

static int run(const struct wg_invocation *invocation)
{
    WG_CLEANUP(wg_allocation_release) struct wg_allocation_file parsed = { 0 };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_span kind = { invocation->argument, strcspn(invocation->argument, "/") };
    struct wg_problem problem;

    settings.names[WG_JOB_ID] = kind.data[kind.size] ? kind.data + kind.size + 1 : "";
    json_auto_t *file = file_json(kind);
    WG_CLEANUP(wg_freep) char *line = json_dumps(file, 0);
    if (line)
        wg_buffer_printf(&text, "%s\n", line);
    text.failed |= !line;

    /* The daemon's own parser judges it, so that the prolog learns now what would be refused. */
    if (!text.failed && wg_allocation_parse(wg_buffer_span(&text), &parsed, &problem) < 0)
        return wg_command_line_refuse(wg_usage_named("allocation"), &problem);
    return wg_print_text(&text);
}

const struct wg_command wg_allocation_command = {
    .reach = WG_READS_FILES,
    .flags = flags,
    .settings = &settings,
    .run = run,
};
