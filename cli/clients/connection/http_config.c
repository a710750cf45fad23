#include "cli/clients/connection/http_config.h"

#include <errno.h>

#include "wavegauge/text.h"

#define SETTING(member) offsetof(struct wg_http_config, member)
#define TEXT_OF(credential) SETTING(credentials[WG_CREDENTIAL_##credential].text)
#define FILE_OF(credential) SETTING(credentials[WG_CREDENTIAL_##credential].file)

static const char *const credential_keys[WG_CREDENTIAL_COUNT] = {
    [WG_CREDENTIAL_USER] = "username",     [WG_CREDENTIAL_PASSWORD] = "password",
    [WG_CREDENTIAL_TOKEN] = "credentials", [WG_CREDENTIAL_CA] = "ca",
    [WG_CREDENTIAL_CERT] = "cert",         [WG_CREDENTIAL_KEY] = "key",
};

static bool has(const struct wg_http_config *config, enum wg_credential credential)
{
    return config->credentials[credential].text || config->credentials[credential].file;
}

/* Like Prometheus, this drops the white space around the file's text. */
static int read_trimmed(const struct wg_http_config *config, const char *key, const char *file,
                        struct wg_buffer *content, const char **ret, struct wg_problem *problem)
{
    if (wg_settings_read_named_file(config->path, key, file, content, problem) < 0)
        return -EINVAL;

    struct wg_span text = wg_span_trim(wg_buffer_span(content));
    content->data[text.data + text.size - content->data] = '\0';
    *ret = text.data;
    return 0;
}

/* `kind` may be NULL. */
static int add_header(struct wg_http_config *config, const char *name, const char *kind,
                      const char *value, struct wg_problem *problem)
{
    WG_CLEANUP(wg_settings_free_secret) struct wg_buffer line = { 0 };

    wg_buffer_printf(&line, "%s: %s%s%s", name, kind ? kind : "", kind ? " " : "", value);
    if (!line.failed && strpbrk(line.data, "\r\n"))
        return wg_problem_set(problem, "the header %s would have more than one line", name);

    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(config->headers, line.data);
    if (!longer)
        return wg_problem_set(problem, "out of memory");
    config->headers = longer;
    return 0;
}

/* The context in which the mapping of one header is read. */
struct header {
    struct wg_http_config *config;
    const char *name;
};

static int read_header_values(struct wg_settings_reader *reader, const struct wg_setting *entry,
                              void *field)
{
    const struct header *header = field;

    if (entry->value->type != YAML_SEQUENCE_NODE)
        return wg_settings_refuse(reader, entry, "expected a list");

    for (const yaml_node_item_t *item = entry->value->data.sequence.items.start;
         item < entry->value->data.sequence.items.top; item++) {
        WG_CLEANUP(wg_settings_free_secret) struct wg_buffer content = { 0 };
        const char *value = wg_settings_text_of(wg_settings_node_at(reader, *item));

        if (!value)
            return wg_settings_refuse(reader, entry, "expected a list of texts");
        if (strcmp(entry->name, "files") == 0 &&
            read_trimmed(header->config, header->name, value, &content, &value, reader->problem) <
                0)
            return -EINVAL;
        if (add_header(header->config, header->name, NULL, value, reader->problem) < 0)
            return -EINVAL;
    }
    return 0;
}

static int read_headers(struct wg_settings_reader *reader, const struct wg_setting *entry,
                        void *field)
{
    static const struct wg_settings_key keys[] = {
        { "values", read_header_values },
        { "secrets", read_header_values },
        { "files", read_header_values },
        { NULL },
    };
    int count = wg_settings_check_mapping(reader, entry);

    for (int i = 0; i < count; i++) {
        struct wg_setting each = wg_settings_entry_at(reader, entry, i);
        struct header header = { field, each.name };
        struct wg_settings_reader inner = { reader->document, &header, reader->problem };

        if (wg_settings_read_mapping(&inner, &each, keys) < 0)
            return -EINVAL;
    }
    return count < 0 ? count : 0;
}

static int read_basic_auth(struct wg_settings_reader *reader, const struct wg_setting *entry,
                           void *field)
{
    static const struct wg_settings_key keys[] = {
        { "username", wg_settings_read_text, TEXT_OF(USER) },
        { "username_file", wg_settings_read_text, FILE_OF(USER) },
        { "password", wg_settings_read_text, TEXT_OF(PASSWORD) },
        { "password_file", wg_settings_read_text, FILE_OF(PASSWORD) },
        { NULL },
    };

    if (wg_settings_read_mapping(reader, entry, keys) < 0)
        return -EINVAL;
    return has(field, WG_CREDENTIAL_USER)
               ? 0
               : wg_settings_refuse(reader, entry, "username is missing");
}

static int read_token(struct wg_settings_reader *reader, const struct wg_setting *entry,
                      void *field)
{
    if (has(reader->settings, WG_CREDENTIAL_TOKEN))
        return wg_settings_refuse(reader, entry, "a second token; give only one");
    return wg_settings_read_text(reader, entry, field);
}

static int read_authorization(struct wg_settings_reader *reader, const struct wg_setting *entry,
                              void *field)
{
    static const struct wg_settings_key keys[] = {
        { "type", wg_settings_read_text, SETTING(token_type) },
        { "credentials", read_token, TEXT_OF(TOKEN) },
        { "credentials_file", read_token, FILE_OF(TOKEN) },
        { NULL },
    };

    (void)field;
    return wg_settings_read_mapping(reader, entry, keys);
}

static int read_tls(struct wg_settings_reader *reader, const struct wg_setting *entry, void *field)
{
    static const struct wg_settings_key keys[] = {
        { "ca", wg_settings_read_text, TEXT_OF(CA) },
        { "ca_file", wg_settings_read_text, FILE_OF(CA) },
        { "cert", wg_settings_read_text, TEXT_OF(CERT) },
        { "cert_file", wg_settings_read_text, FILE_OF(CERT) },
        { "key", wg_settings_read_text, TEXT_OF(KEY) },
        { "key_file", wg_settings_read_text, FILE_OF(KEY) },
        { "server_name", wg_settings_read_text, SETTING(server_name) },
        { "insecure_skip_verify", wg_settings_read_boolean, SETTING(skip_verification) },
        { "min_version", wg_settings_read_tls_version, SETTING(min_version) },
        { "max_version", wg_settings_read_tls_version, SETTING(max_version) },
        { NULL },
    };
    struct wg_http_config *config = field;

    config->has_tls = true;
    if (wg_settings_read_mapping(reader, entry, keys) < 0)
        return -EINVAL;
    if (has(config, WG_CREDENTIAL_CERT) != has(config, WG_CREDENTIAL_KEY))
        return wg_settings_refuse(reader, entry, "cert_file and key_file need each other");
    if (config->min_version > config->max_version)
        return wg_settings_refuse(reader, entry, "min_version is above max_version");
    return 0;
}

static int refuse_server_key(struct wg_settings_reader *reader, const struct wg_setting *entry,
                             void *field)
{
    (void)field;
    return wg_settings_refuse(reader, entry,
                              "this is a server's file; a client's has basic_auth and tls_config");
}

static const struct wg_settings_key top_keys[] = {
    { "basic_auth", read_basic_auth },
    { "authorization", read_authorization },
    { "bearer_token", read_token, TEXT_OF(TOKEN) },
    { "bearer_token_file", read_token, FILE_OF(TOKEN) },
    { "http_headers", read_headers },
    { "tls_config", read_tls },
    { "follow_redirects", wg_settings_read_boolean, SETTING(follow_redirects) },
    { "enable_http2", wg_settings_read_boolean, SETTING(enable_http2) },
    { "proxy_url", wg_settings_read_text, SETTING(proxy_url) },
    { "no_proxy", wg_settings_read_text, SETTING(no_proxy) },
    { "proxy_from_environment", wg_settings_read_boolean, SETTING(proxy_from_environment) },
    { "proxy_connect_header", wg_settings_refuse_unimplemented },
    { "oauth2", wg_settings_refuse_unimplemented },
    { "tls_server_config", refuse_server_key },
    { "basic_auth_users", refuse_server_key },
    { NULL },
};

static int load_credentials(struct wg_http_config *config, struct wg_problem *problem)
{
    for (enum wg_credential i = 0; i < WG_CREDENTIAL_COUNT; i++) {
        struct wg_http_credential *each = &config->credentials[i];
        char key[32];

        wg_text_format(key, sizeof(key), "%s_file", credential_keys[i]);
        if (each->file && each->text)
            return wg_problem_set(problem, "give %s or %s, not both", credential_keys[i], key);
        if (each->file &&
            read_trimmed(config, key, each->file, &each->content, &each->text, problem) < 0)
            return -EINVAL;
    }

    if (!has(config, WG_CREDENTIAL_TOKEN))
        return 0;
    if (has(config, WG_CREDENTIAL_USER))
        return wg_problem_set(problem, "give basic_auth or a token, not both");
    return add_header(config, "Authorization", config->token_type,
                      config->credentials[WG_CREDENTIAL_TOKEN].text, problem);
}

int wg_http_config_load(const char *path, struct wg_http_config *ret,
                        struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_settings_free_secret) struct wg_buffer text = { 0 };
    struct wg_problem cause;
    struct wg_settings_reader reader = { &ret->document, ret, &cause };

    *ret = (struct wg_http_config){
        .path = path,
        .token_type = "Bearer",
        .min_version = 12,
        .max_version = 13,
        .follow_redirects = true,
        .enable_http2 = true,
    };
    if (!path)
        return 0;

    int r = wg_settings_read_file(path, &text);
    if (r < 0)
        wg_problem_set(&cause, "%s", wg_error_text(r));
    if (r == 0)
        r = wg_settings_parse(&reader, wg_buffer_span(&text), top_keys);
    if (r == 0)
        r = load_credentials(ret, &cause);
    return r < 0 ? wg_problem_set(ret_problem, "--http.config.file %s: %s", path, cause.text) : 0;
}

void wg_http_config_free(struct wg_http_config *config)
{
    for (enum wg_credential i = 0; i < WG_CREDENTIAL_COUNT; i++)
        wg_settings_free_secret(&config->credentials[i].content);
    curl_slist_free_all(config->headers);
    yaml_document_delete(&config->document);
    *config = (struct wg_http_config){ 0 };
}
