/* play_api NAME [rings] answers requests to the API for a simulated node, in virtual time. With
 * "rings" it turns that collector on.
 *
 * Each line of its input is "MILLISECONDS PATH [WORKLOAD_ID]". It plays the scenario up to that
 * time, and prints one line: the status, a space and the JSON. */
#include <string.h>

#include "daemon/http/routes.h"
#include "tests/support/rig.h"

static bool answer(struct wg_rig *rig, char *line)
{
    const struct wg_http_options options = { .telemetry_path = "/metrics" };
    const char *time = strsep(&line, " \n");
    const char *path = strsep(&line, " \n");
    const struct wg_request request = { .path = path, .workload_id = strsep(&line, "\n") };
    struct wg_reply reply = { 0 };
    uint64_t ms;

    if (!path || wg_parse_u64(wg_span_of(time), &ms) < 0)
        return false;
    if (ms > wg_rig_now_ms(rig))
        wg_rig_run_until(rig, ms);
    wg_routes_answer(&options, rig->receiver, &request, &reply);
    printf("%u %.*s", reply.status, (int)reply.body.size, reply.body.data);
    wg_buffer_free(&reply.body);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    struct wg_config config = wg_config_default();
    char line[1024];
    bool is_well = true;

    if (argc < 2)
        return EXIT_FAILURE;
    config.enabled[WG_COLLECTOR_RINGS] = argc > 2 && strcmp(argv[2], "rings") == 0;
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;

    struct wg_rig *rig = wg_rig_named(argv[1], &config);
    while (is_well && fgets(line, sizeof(line), stdin))
        is_well = answer(rig, line);
    wg_rig_free(rig);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
