/* Files that an operator writes: YAML read against tables of keys, and the files that it names.
 * Each function that fails returns -EINVAL, having described the problem with its line. */
#pragma once

#include <yaml.h>

#include "wavegauge/buffer.h"
#include "wavegauge/problem.h"

struct wg_settings_reader {
    yaml_document_t *document; /* holds every string that is read */
    void *settings;
    struct wg_problem *problem;
};

/* A key of a mapping, with its value. */
struct wg_setting {
    const char *name;
    const yaml_node_t *key;
    const yaml_node_t *value;
};

/* A table of these ends with a row without a name. `read` never gets a null value. */
struct wg_settings_key {
    const char *name;
    int (*read)(struct wg_settings_reader *reader, const struct wg_setting *entry, void *field);
    size_t field; /* an offset into the settings */
};

/* A table of these ends with a row without a word, whose value stands for "none of them". */
struct wg_settings_choice {
    const char *word;
    int value;
};

/* Reads the one document in `text`. The caller deletes reader->document, whatever the outcome. */
int wg_settings_parse(struct wg_settings_reader *reader, struct wg_span text,
                      const struct wg_settings_key *keys);

/* Refuses a key that is not in the table. A key with no value keeps its default. */
int wg_settings_read_mapping(struct wg_settings_reader *reader, const struct wg_setting *parent,
                             const struct wg_settings_key *keys);

/* These are for a mapping whose keys are free. The first returns the number of entries, each of
 * which has a name of its own. */
int wg_settings_check_mapping(struct wg_settings_reader *reader, const struct wg_setting *parent);
struct wg_setting wg_settings_entry_at(struct wg_settings_reader *reader,
                                       const struct wg_setting *parent, int index);

const yaml_node_t *wg_settings_node_at(struct wg_settings_reader *reader, int index);

/* Returns NULL unless the node is a scalar without a NUL in it. */
const char *wg_settings_text_of(const yaml_node_t *node);

int wg_settings_choose(const struct wg_setting *entry, const struct wg_settings_choice *choices);
int wg_settings_refuse(struct wg_settings_reader *reader, const struct wg_setting *entry,
                       const char *why);

/* Each is a table's `read`. They set a `const char *`, a bool, an int (12 or 13), or nothing. */
int wg_settings_read_text(struct wg_settings_reader *reader, const struct wg_setting *entry,
                          void *field);
int wg_settings_read_boolean(struct wg_settings_reader *reader, const struct wg_setting *entry,
                             void *field);
int wg_settings_read_tls_version(struct wg_settings_reader *reader, const struct wg_setting *entry,
                                 void *field);
int wg_settings_refuse_unimplemented(struct wg_settings_reader *reader,
                                     const struct wg_setting *entry, void *field);

/* Reads up to 1 MiB into an empty buffer, with room for a terminator. Returns 0 or a negative
 * errno, and describes nothing. */
int wg_settings_read_file(const char *path, struct wg_buffer *ret);

/* A relative path in the settings starts at their directory. Returns false if it does not fit. */
bool wg_settings_locate(const char *settings_path, const char *file, char *ret, size_t size);

/* Locates and reads the file that `key` names. */
int wg_settings_read_named_file(const char *settings_path, const char *key, const char *file,
                                struct wg_buffer *ret, struct wg_problem *ret_problem);

/* Overwrites the buffer's bytes, and frees them. */
void wg_settings_free_secret(struct wg_buffer *buffer);
