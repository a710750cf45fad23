/* play_scenario NAME STEP_SECONDS COUNT prints that many scrapes of a simulated node, in virtual
 * time. Each ends with "# EOF". */
#include <string.h>

#include "daemon/export/exposition.h"
#include "tests/support/rig.h"

#define FOR_GOOD                                                                                   \
    {                                                                                              \
        0, UINT64_C(24) * 3600 * 1000                                                              \
    }
#define AILS(what)                                                                                 \
    {                                                                                              \
        WG_SIM_MI300X, .busy = 0.8, .ailment = WG_SIM_##what, .ailing = FOR_GOOD                   \
    }

static const struct wg_sim_scenario ailing = {
    "ailing",
    .gpus = { AILS(FAILED_PAGE), AILS(FATAL_ERROR), AILS(OVERHEATED), AILS(UNCORRECTABLE_ERRORS),
              AILS(DEFERRED_ERRORS), AILS(ERROR_STORM), AILS(SLOW_PCIE), AILS(REPLAY_STORM),
              AILS(LOW_POWER_CAP), AILS(NARROW_PCIE), AILS(XGMI_LINK_DOWN), AILS(HEAT_THROTTLED),
              AILS(WAKE_FAILED), AILS(WELL) },
};

int main(int argc, char **argv)
{
    struct wg_config config = wg_config_default();
    uint64_t step_s, count;

    if (argc != 4 || wg_parse_u64(wg_span_of(argv[2]), &step_s) < 0 ||
        wg_parse_u64(wg_span_of(argv[3]), &count) < 0)
        return EXIT_FAILURE;

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    struct wg_rig *rig = strcmp(argv[1], ailing.name) == 0 ? wg_rig_new(&ailing, &config)
                                                           : wg_rig_named(argv[1], &config);
    int status = EXIT_SUCCESS;

    for (uint64_t i = 0; i < count && status == EXIT_SUCCESS; i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

        wg_rig_run_until(rig, (i * step_s + 2) * 1000);
        if (wg_exposition_write(wg_rig_poll(rig), WG_EXPOSITION_OPENMETRICS, &text) < 0 ||
            fwrite(text.data, 1, text.size, stdout) != text.size)
            status = EXIT_FAILURE;
    }
    wg_rig_free(rig);
    return status;
}
