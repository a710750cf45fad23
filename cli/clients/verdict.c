#include "cli/clients/verdict.h"

#include "wavegauge/log.h"

static const struct {
    const char *name;
    const char *title;
    int rank;
} verdicts[] = {
    [WG_NODE_OK] = { "ok", "OK", 0 },
    [WG_NODE_WARNING] = { "warning", "WARNING", 1 },
    [WG_NODE_UNKNOWN] = { "unknown", "UNKNOWN", 2 },
    [WG_NODE_CRITICAL] = { "critical", "CRITICAL", 3 },
};

struct wg_client_options wg_socket_only(const struct wg_client_options *options)
{
    struct wg_client_options local = *options;
    const char *url = options->url;

    if (options->scenario || (url && wg_url_socket_path(url)))
        return local;
    if (url)
        wg_log(WG_LOG_WARN, "ignoring --url, because only the daemon's socket may decide whether a "
                            "GPU takes work; give unix:PATH");
    local.url = WG_CLIENT_DEFAULT_SOCKET;
    return local;
}

const char *wg_node_verdict_name(enum wg_node_verdict verdict)
{
    return verdicts[verdict].name;
}

const char *wg_node_verdict_title(enum wg_node_verdict verdict)
{
    return verdicts[verdict].title;
}

static bool is_complete(const json_t *finding)
{
    static const char *const keys[] = { "finding", "subject", "level", "summary", "advice" };

    for (size_t i = 0; i < WG_ARRAY_LEN(keys); i++) {
        if (!wg_json_text(finding, keys[i], NULL))
            return false;
    }
    return true;
}

bool wg_node_verdict_read(const json_t *reply, enum wg_node_verdict *ret)
{
    const json_t *findings = json_object_get(reply, "findings");

    WG_EACH_JSON(finding, findings)
        if (!is_complete(finding))
            return false;
    for (size_t i = 0; json_is_array(findings) && i < WG_ARRAY_LEN(verdicts); i++) {
        if (wg_json_is(reply, "verdict", verdicts[i].name)) {
            *ret = (enum wg_node_verdict)i;
            return true;
        }
    }
    return false;
}

enum wg_node_verdict wg_node_verdict_of_finding(const json_t *finding)
{
    if (wg_json_is(finding, "subject", "workload") || wg_json_is(finding, "level", "info"))
        return WG_NODE_OK;
    if (!wg_json_is(finding, "level", "critical"))
        return WG_NODE_WARNING;
    return wg_json_is(finding, "subject", "hardware") ? WG_NODE_CRITICAL : WG_NODE_UNKNOWN;
}

enum wg_node_verdict wg_node_verdict_of_list(const json_t *findings)
{
    enum wg_node_verdict worst = WG_NODE_OK;

    WG_EACH_JSON(finding, findings) {
        enum wg_node_verdict each = wg_node_verdict_of_finding(finding);

        if (verdicts[each].rank > verdicts[worst].rank)
            worst = each;
    }
    return worst;
}
