#include "wavegauge/settings.h"
#include "wavegauge/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#define MAX_ENTRIES 1000

int wg_settings_refuse(struct wg_settings_reader *reader, const struct wg_setting *entry,
                       const char *why)
{
    return wg_problem_set(reader->problem, "line %zu: %s: %s", entry->key->start_mark.line + 1,
                          entry->name, why);
}

const yaml_node_t *wg_settings_node_at(struct wg_settings_reader *reader, int index)
{
    return yaml_document_get_node(reader->document, index);
}

const char *wg_settings_text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;

    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = wg_settings_text_of(node);

    return text && (text[0] == '\0' || (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                                        (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0)));
}

int wg_settings_check_mapping(struct wg_settings_reader *reader, const struct wg_setting *parent)
{
    if (parent->value->type != YAML_MAPPING_NODE)
        return wg_settings_refuse(reader, parent, "expected lines of the form 'key: value'");

    const yaml_node_pair_t *pairs = parent->value->data.mapping.pairs.start;
    ptrdiff_t count = parent->value->data.mapping.pairs.top - pairs;
    if (count > MAX_ENTRIES)
        return wg_settings_refuse(reader, parent, "more than 1000 entries");

    for (ptrdiff_t i = 0; i < count; i++) {
        struct wg_setting entry = { .key = wg_settings_node_at(reader, pairs[i].key) };

        entry.name = wg_settings_text_of(entry.key);
        if (!entry.name)
            return wg_settings_refuse(reader, parent, "a key is not plain text");
        for (ptrdiff_t earlier = 0; earlier < i; earlier++) {
            const char *name = wg_settings_text_of(wg_settings_node_at(reader, pairs[earlier].key));

            if (name && strcmp(name, entry.name) == 0)
                return wg_settings_refuse(reader, &entry, "given twice");
        }
    }
    return (int)count;
}

struct wg_setting wg_settings_entry_at(struct wg_settings_reader *reader,
                                       const struct wg_setting *parent, int index)
{
    const yaml_node_pair_t *pair = &parent->value->data.mapping.pairs.start[index];
    const yaml_node_t *key = wg_settings_node_at(reader, pair->key);

    return (struct wg_setting){
        .name = (const char *)key->data.scalar.value,
        .key = key,
        .value = wg_settings_node_at(reader, pair->value),
    };
}

int wg_settings_read_mapping(struct wg_settings_reader *reader, const struct wg_setting *parent,
                             const struct wg_settings_key *keys)
{
    int count = wg_settings_check_mapping(reader, parent);

    for (int i = 0; i < count; i++) {
        struct wg_setting entry = wg_settings_entry_at(reader, parent, i);
        const struct wg_settings_key *key = keys;

        while (key->name && strcmp(key->name, entry.name) != 0)
            key++;
        if (!key->name)
            return wg_problem_set(reader->problem, "line %zu: %s: no such key in %s",
                                  entry.key->start_mark.line + 1, entry.name, parent->name);

        if (!is_null(entry.value) &&
            key->read(reader, &entry, (char *)reader->settings + key->field) < 0)
            return -EINVAL;
    }
    return count < 0 ? count : 0;
}

int wg_settings_read_text(struct wg_settings_reader *reader, const struct wg_setting *entry,
                          void *field)
{
    const char *text = wg_settings_text_of(entry->value);

    *(const char **)field = text;
    return text ? 0 : wg_settings_refuse(reader, entry, "expected text");
}

int wg_settings_choose(const struct wg_setting *entry, const struct wg_settings_choice *choices)
{
    const char *text = wg_settings_text_of(entry->value);

    while (choices->word && !(text && strcasecmp(text, choices->word) == 0))
        choices++;
    return choices->value;
}

int wg_settings_read_boolean(struct wg_settings_reader *reader, const struct wg_setting *entry,
                             void *field)
{
    static const struct wg_settings_choice choices[] = {
        { "true", 1 }, { "yes", 1 }, { "on", 1 },  { "false", 0 },
        { "no", 0 },   { "off", 0 }, { NULL, -1 },
    };
    int value = wg_settings_choose(entry, choices);

    *(bool *)field = value == 1;
    return value < 0 ? wg_settings_refuse(reader, entry, "expected true or false") : 0;
}

int wg_settings_read_tls_version(struct wg_settings_reader *reader, const struct wg_setting *entry,
                                 void *field)
{
    static const struct wg_settings_choice choices[] = { { "TLS12", 12 },
                                                         { "TLS13", 13 },
                                                         { NULL, -1 } };
    int version = wg_settings_choose(entry, choices);

    *(int *)field = version;
    return version < 0 ? wg_settings_refuse(reader, entry, "expected TLS12 or TLS13") : 0;
}

int wg_settings_refuse_unimplemented(struct wg_settings_reader *reader,
                                     const struct wg_setting *entry, void *field)
{
    (void)field;
    return wg_settings_refuse(reader, entry, "wavegauge does not implement this key; remove it");
}

static int load_document(yaml_parser_t *parser, yaml_document_t *ret, struct wg_problem *problem)
{
    if (yaml_parser_load(parser, ret))
        return 0;

    const char *cause = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return wg_problem_set(problem, "byte %zu: %s; save the file as UTF-8",
                              parser->problem_offset + 1, cause);
    return wg_problem_set(problem, "line %zu, column %zu: not valid YAML: %s",
                          parser->problem_mark.line + 1, parser->problem_mark.column + 1, cause);
}

/* Settings after a "---" would otherwise be ignored without a word. */
static int expect_end(yaml_parser_t *parser, struct wg_problem *problem)
{
    for (;;) {
        yaml_document_t next;

        if (load_document(parser, &next, problem) < 0)
            return -EINVAL;

        const yaml_node_t *root = yaml_document_get_root_node(&next);
        bool ended = !root;
        size_t line = root && !is_null(root) ? root->start_mark.line + 1 : 0;

        yaml_document_delete(&next);
        if (line > 0)
            return wg_problem_set(problem, "line %zu: a second YAML document; remove the '---'",
                                  line);
        if (ended)
            return 0;
    }
}

int wg_settings_parse(struct wg_settings_reader *reader, struct wg_span text,
                      const struct wg_settings_key *keys)
{
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        return wg_problem_set(reader->problem, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text.data ? text.data : ""),
                                 text.size);

    int r = load_document(&parser, reader->document, reader->problem);
    if (r == 0)
        r = expect_end(&parser, reader->problem);
    yaml_parser_delete(&parser);
    if (r < 0)
        return r;

    const yaml_node_t *root = yaml_document_get_root_node(reader->document);
    if (!root || is_null(root))
        return 0;
    return wg_settings_read_mapping(reader, &(struct wg_setting){ "the top level", root, root },
                                    keys);
}

#define MAX_FILE_BYTES ((size_t)1024 * 1024)

void wg_settings_free_secret(struct wg_buffer *buffer)
{
    if (buffer->data)
        explicit_bzero(buffer->data, buffer->size);
    wg_buffer_free(buffer);
}

/* These files are the operator's, not the node's, so they do not go through the io table. */
int wg_settings_read_file(const char *path, struct wg_buffer *ret)
{
    /* The buffer never grows after this, so it leaves no copy of a secret in freed memory. */
    char *room = wg_buffer_room(ret, MAX_FILE_BYTES + 1);
    if (!room)
        return -ENOMEM;

    WG_CLEANUP(wg_closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -errno;

    ssize_t size;
    while ((size = read(fd, room + ret->size, MAX_FILE_BYTES + 1 - ret->size)) > 0)
        ret->size += (size_t)size;

    return ret->size > MAX_FILE_BYTES ? -EFBIG : size < 0 ? -errno : 0;
}

bool wg_settings_locate(const char *settings_path, const char *file, char *ret, size_t size)
{
    const char *slash = strrchr(settings_path, '/');
    int directory_length = slash && file[0] != '/' ? (int)(slash - settings_path) + 1 : 0;

    return wg_text_format(ret, size, "%.*s%s", directory_length, settings_path, file);
}

int wg_settings_read_named_file(const char *settings_path, const char *key, const char *file,
                                struct wg_buffer *ret, struct wg_problem *ret_problem)
{
    char path[PATH_MAX];

    int r = -ENAMETOOLONG;
    if (wg_settings_locate(settings_path, file, path, sizeof(path)))
        r = wg_settings_read_file(path, ret);
    return r < 0
               ? wg_problem_set(ret_problem, "%s: cannot read %s: %s", key, path, wg_error_text(r))
               : 0;
}
