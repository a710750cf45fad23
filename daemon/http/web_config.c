#include "daemon/http/web_config.h"

#include <errno.h>
#include <strings.h>

#include "daemon/http/passwords.h"

#define MAX_ENTRIES 1000
#define MAX_HEADER_BYTES 1024

struct reader {
    struct wg_web_config *config;
    struct wg_problem *problem;
};

/* A key of a mapping, with its value, which is not null. */
struct entry {
    const char *name;
    const yaml_node_t *key;
    const yaml_node_t *value;
};

struct key {
    const char *name;
    int (*read)(struct reader *reader, const struct entry *entry, void *field);
    size_t field;
};

struct choice {
    const char *word;
    int value;
};

static int refuse(struct reader *reader, const struct entry *entry, const char *why)
{
    return wg_problem_set(reader->problem, "line %zu: %s: %s", entry->key->start_mark.line + 1,
                          entry->name, why);
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->config->document, index);
}

/* NULL unless the node is a scalar without a NUL in it. */
static const char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;

    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = text_of(node);

    return text && (text[0] == '\0' || (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                                        (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0)));
}

/* Returns the number of entries, each of which has a name of its own. */
static int check_mapping(struct reader *reader, const struct entry *parent)
{
    if (parent->value->type != YAML_MAPPING_NODE)
        return refuse(reader, parent, "expected lines of the form 'key: value'");

    const yaml_node_pair_t *pairs = parent->value->data.mapping.pairs.start;
    ptrdiff_t count = parent->value->data.mapping.pairs.top - pairs;
    if (count > MAX_ENTRIES)
        return refuse(reader, parent, "more than 1000 entries");

    for (ptrdiff_t i = 0; i < count; i++) {
        struct entry entry = { .key = node_at(reader, pairs[i].key) };

        entry.name = text_of(entry.key);
        if (!entry.name)
            return refuse(reader, parent, "a key is not plain text");
        for (ptrdiff_t earlier = 0; earlier < i; earlier++) {
            const char *name = text_of(node_at(reader, pairs[earlier].key));

            if (name && strcmp(name, entry.name) == 0)
                return refuse(reader, &entry, "given twice");
        }
    }
    return (int)count;
}

static struct entry entry_at(struct reader *reader, const struct entry *parent, int index)
{
    const yaml_node_pair_t *pair = &parent->value->data.mapping.pairs.start[index];
    const yaml_node_t *key = node_at(reader, pair->key);

    return (struct entry){
        .name = (const char *)key->data.scalar.value,
        .key = key,
        .value = node_at(reader, pair->value),
    };
}

/* `keys` ends with a row without a name. A key with no value keeps its default. */
static int read_mapping(struct reader *reader, const struct entry *parent, const struct key *keys)
{
    int count = check_mapping(reader, parent);

    for (int i = 0; i < count; i++) {
        struct entry entry = entry_at(reader, parent, i);
        const struct key *key = keys;

        while (key->name && strcmp(key->name, entry.name) != 0)
            key++;
        if (!key->name)
            return wg_problem_set(reader->problem, "line %zu: %s: no such key in %s",
                                  entry.key->start_mark.line + 1, entry.name, parent->name);

        if (!is_null(entry.value) &&
            key->read(reader, &entry, (char *)reader->config + key->field) < 0)
            return -EINVAL;
    }
    return count < 0 ? count : 0;
}

static int read_text(struct reader *reader, const struct entry *entry, void *field)
{
    const char *text = text_of(entry->value);

    *(const char **)field = text;
    return text ? 0 : refuse(reader, entry, "expected text");
}

/* `choices` ends with a row without a word, whose value is returned when none fits. */
static int choose(const struct entry *entry, const struct choice *choices)
{
    const char *text = text_of(entry->value);

    while (choices->word && !(text && strcasecmp(text, choices->word) == 0))
        choices++;
    return choices->value;
}

static int read_boolean(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct choice choices[] = {
        { "true", 1 }, { "yes", 1 }, { "on", 1 },  { "false", 0 },
        { "no", 0 },   { "off", 0 }, { NULL, -1 },
    };
    int value = choose(entry, choices);

    *(bool *)field = value == 1;
    return value < 0 ? refuse(reader, entry, "expected true or false") : 0;
}

static int read_version(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct choice choices[] = { { "TLS12", 12 }, { "TLS13", 13 }, { NULL, -1 } };
    int version = choose(entry, choices);

    *(int *)field = version;
    return version < 0 ? refuse(reader, entry, "expected TLS12 or TLS13") : 0;
}

static int read_client_auth(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct choice choices[] = {
        { "NoClientCert", WG_CLIENT_AUTH_NONE },
        { "RequestClientCert", WG_CLIENT_AUTH_REQUEST },
        { "RequireAnyClientCert", WG_CLIENT_AUTH_REQUIRE_ANY },
        { "RequireClientCert", WG_CLIENT_AUTH_REQUIRE_ANY }, /* the toolkit's older name for it */
        { "VerifyClientCertIfGiven", WG_CLIENT_AUTH_VERIFY_IF_GIVEN },
        { "RequireAndVerifyClientCert", WG_CLIENT_AUTH_REQUIRE_AND_VERIFY },
        { NULL, -1 },
    };
    int value = choose(entry, choices);

    if (value < 0)
        return refuse(reader, entry,
                      "expected NoClientCert, RequestClientCert, RequireAnyClientCert, "
                      "VerifyClientCertIfGiven or RequireAndVerifyClientCert");
    *(enum wg_client_auth *)field = (enum wg_client_auth)value;
    return 0;
}

static int read_allowed_sans(struct reader *reader, const struct entry *entry, void *field)
{
    struct wg_web_tls *tls = field;

    if (entry->value->type != YAML_SEQUENCE_NODE)
        return refuse(reader, entry, "expected a list of names");

    const yaml_node_item_t *items = entry->value->data.sequence.items.start;
    size_t count = (size_t)(entry->value->data.sequence.items.top - items);
    if (count == 0)
        return refuse(reader, entry, "an empty list would admit nobody");

    tls->allowed_sans = calloc(count, sizeof(*tls->allowed_sans));
    if (!tls->allowed_sans)
        return refuse(reader, entry, "out of memory");

    for (size_t i = 0; i < count; i++) {
        const char *name = text_of(node_at(reader, items[i]));

        if (!name || name[0] == '\0')
            return refuse(reader, entry, "expected a list of names");
        tls->allowed_sans[tls->allowed_san_count++] = name;
    }
    return 0;
}

static int refuse_unimplemented(struct reader *reader, const struct entry *entry, void *field)
{
    (void)field;
    return refuse(reader, entry, "wavegauge does not implement this key; remove it");
}

static bool is_given(const struct wg_web_pem *pem)
{
    return pem->file || pem->text;
}

/* Returns what is wrong with the keys taken together, or NULL. */
static const char *fault_of_tls(const struct wg_web_tls *tls)
{
    if (!is_given(&tls->cert))
        return "cert_file is missing";
    if (!is_given(&tls->key))
        return "key_file is missing";
    if (tls->cert.file && tls->cert.text)
        return "give cert or cert_file, not both";
    if (tls->key.file && tls->key.text)
        return "give key or key_file, not both";
    if (tls->client_ca.file && tls->client_ca.text)
        return "give client_ca or client_ca_file, not both";

    /* The toolkit would trust the system's authorities, and so admit whoever buys a certificate. */
    if (tls->client_auth == WG_CLIENT_AUTH_REQUIRE_AND_VERIFY && !is_given(&tls->client_ca))
        return "this client_auth_type needs client_ca_file";
    if (tls->client_auth == WG_CLIENT_AUTH_NONE && is_given(&tls->client_ca))
        return "client_ca_file has no effect without client_auth_type: RequireAndVerifyClientCert";
    if (tls->allowed_san_count > 0 && tls->client_auth != WG_CLIENT_AUTH_REQUIRE_AND_VERIFY)
        return "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert";
    if (tls->min_version > tls->max_version)
        return "min_version is above max_version";
    return NULL;
}

#define TLS(member) offsetof(struct wg_web_config, tls.member)

static int read_tls(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct key keys[] = {
        { "cert", read_text, TLS(cert.text) },
        { "cert_file", read_text, TLS(cert.file) },
        { "key", read_text, TLS(key.text) },
        { "key_file", read_text, TLS(key.file) },
        { "client_ca", read_text, TLS(client_ca.text) },
        { "client_ca_file", read_text, TLS(client_ca.file) },
        { "client_auth_type", read_client_auth, TLS(client_auth) },
        { "client_allowed_sans", read_allowed_sans, offsetof(struct wg_web_config, tls) },
        { "min_version", read_version, TLS(min_version) },
        { "max_version", read_version, TLS(max_version) },
        { "prefer_server_cipher_suites", read_boolean, TLS(prefer_server_ciphers) },
        { "cipher_suites", refuse_unimplemented },
        { "curve_preferences", refuse_unimplemented },
        { NULL },
    };
    struct wg_web_tls *tls = field;

    *tls = (struct wg_web_tls){
        .enabled = true,
        .min_version = 12,
        .max_version = 13,
        .prefer_server_ciphers = true,
    };
    if (read_mapping(reader, entry, keys) < 0)
        return -EINVAL;

    const char *fault = fault_of_tls(tls);
    return fault ? refuse(reader, entry, fault) : 0;
}

static int read_header(struct reader *reader, const struct entry *entry, void *field)
{
    struct wg_web_config *config = field;
    const char *value = text_of(entry->value);

    if (!value || strlen(value) > MAX_HEADER_BYTES)
        return refuse(reader, entry, "expected text of at most 1024 characters");
    for (const char *each = value; *each; each++) {
        if (*each < ' ' || *each > '~')
            return refuse(reader, entry, "expected one line of ASCII text");
    }

    config->headers[config->header_count++] = (struct wg_web_pair){ entry->name, value };
    return 0;
}

static int read_headers(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct key keys[WG_WEB_HEADER_COUNT + 1] = {
        { "Content-Security-Policy", read_header }, { "Strict-Transport-Security", read_header },
        { "X-Content-Type-Options", read_header },  { "X-Frame-Options", read_header },
        { "X-XSS-Protection", read_header },
    };

    (void)field;
    return read_mapping(reader, entry, keys);
}

static int read_http2(struct reader *reader, const struct entry *entry, void *field)
{
    bool wanted;

    (void)field;
    if (read_boolean(reader, entry, &wanted) < 0)
        return -EINVAL;
    return wanted ? refuse(reader, entry, "wavegauge speaks only HTTP/1.1; set it to false") : 0;
}

static int read_http(struct reader *reader, const struct entry *entry, void *field)
{
    static const struct key keys[] = {
        { "http2", read_http2 },
        { "headers", read_headers },
        { NULL },
    };

    (void)field;
    return read_mapping(reader, entry, keys);
}

static int read_users(struct reader *reader, const struct entry *entry, void *field)
{
    struct wg_web_config *config = field;

    int count = check_mapping(reader, entry);
    if (count <= 0)
        return count;

    config->users = calloc((size_t)count, sizeof(*config->users));
    if (!config->users)
        return refuse(reader, entry, "out of memory");

    for (int i = 0; i < count; i++) {
        struct entry user = entry_at(reader, entry, i);
        const char *hash = text_of(user.value);

        if (user.name[0] == '\0' || strchr(user.name, ':'))
            return refuse(reader, &user, "a user's name can neither be empty nor hold a colon");
        if (!hash || !wg_password_is_bcrypt_hash(hash))
            return refuse(reader, &user, "expected a bcrypt hash, as from 'htpasswd -nB NAME'");
        config->users[config->user_count++] = (struct wg_web_pair){ user.name, hash };
    }
    return 0;
}

static int read_root(struct reader *reader)
{
    static const struct key keys[] = {
        { "tls_server_config", read_tls, offsetof(struct wg_web_config, tls) },
        { "http_server_config", read_http },
        { "basic_auth_users", read_users },
        { "rate_limit", refuse_unimplemented },
        { NULL },
    };
    const yaml_node_t *root = yaml_document_get_root_node(&reader->config->document);

    if (!root || is_null(root))
        return 0;
    return read_mapping(reader, &(struct entry){ "the top level", root, root }, keys);
}

/* libyaml does not name these, and an editor does not show them. It notices some a line late. */
static int refuse_stray_character(struct wg_span text, size_t last_line, struct wg_problem *problem)
{
    struct wg_span whole;
    struct wg_span line; /* without its comment */

    for (size_t number = 1; number <= last_line && wg_span_next_line(&text, &whole); number++) {
        if (number + 1 < last_line || !wg_span_next_field(&whole, '#', &line))
            continue;
        if (memmem(line.data, line.size, "\xc2\xa0", 2))
            return wg_problem_set(problem, "line %zu: a no-break space; type a plain one", number);

        while (wg_span_skip(&line, " "))
            continue;
        if (wg_span_skip(&line, "\t"))
            return wg_problem_set(problem, "line %zu: a tab; YAML is indented with spaces", number);
        if (wg_span_skip(&line, "```"))
            return wg_problem_set(problem, "line %zu: a Markdown fence; remove it", number);
    }
    return 0;
}

static int load_document(yaml_parser_t *parser, struct wg_span text, yaml_document_t *ret,
                         struct wg_problem *problem)
{
    if (yaml_parser_load(parser, ret))
        return 0;

    const char *cause = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return wg_problem_set(problem, "byte %zu: %s; save the file as UTF-8",
                              parser->problem_offset + 1, cause);

    size_t line = parser->problem_mark.line + 1;
    if (refuse_stray_character(text, line, problem) < 0)
        return -EINVAL;
    return wg_problem_set(problem, "line %zu: not valid YAML: %s", line, cause);
}

/* Settings after a "---" would otherwise be ignored without a word. */
static int expect_end(yaml_parser_t *parser, struct wg_span text, struct wg_problem *problem)
{
    for (;;) {
        yaml_document_t next;

        if (load_document(parser, text, &next, problem) < 0)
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

int wg_web_config_parse(struct wg_span text, struct wg_web_config *ret,
                        struct wg_problem *ret_problem)
{
    struct wg_web_config config = { 0 };
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        return wg_problem_set(ret_problem, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text.data ? text.data : ""),
                                 text.size);

    int r = load_document(&parser, text, &config.document, ret_problem);
    if (r == 0)
        r = expect_end(&parser, text, ret_problem);
    if (r == 0)
        r = read_root(&(struct reader){ &config, ret_problem });
    yaml_parser_delete(&parser);

    if (r < 0)
        wg_web_config_free(&config);
    else
        *ret = config;
    return r;
}

void wg_web_config_free(struct wg_web_config *config)
{
    free(config->tls.allowed_sans);
    free(config->users);
    yaml_document_delete(&config->document);
    *config = (struct wg_web_config){ 0 };
}
