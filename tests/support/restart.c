#include "tests/support/restart.h"

#include <unistd.h>

#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"

void wg_rig_restart(struct wg_rig *rig, uint64_t down_ms)
{
    struct wg_io *io = wg_faults_io(rig->faults);

    wg_receiver_free(rig->receiver);
    wg_sampler_free(rig->sampler);
    wg_rings_free(rig->rings);

    rig->due_ns = wg_sim_elapsed_ns(rig->sim) + down_ms * WG_MILLISECOND;
    wg_sim_seek(rig->sim, rig->due_ns);
    wg_sim_reopen_log(rig->sim);
    wg_harm_inspect(rig->harm); /* or it would miss a job that began meanwhile */
    assert_int_equal(wg_rings_new(&rig->rings), 0);
    assert_int_equal(wg_sampler_new(io, &rig->config, rig->rings, &rig->sampler), 0);
    assert_int_equal(wg_receiver_new(io, &rig->config, rig->rings, &rig->receiver), 0);
}

void wg_rig_open_store(struct wg_rig *rig, const char *directory)
{
    struct wg_store *store = wg_receiver_store(rig->receiver);
    const struct wg_store_options options = { directory, "store.db",
                                              wg_receiver_read_machine(rig->receiver) };

    assert_int_equal(wg_store_open(store, &options), 0);
    while (wg_store_is_loading(store)) {
        usleep(200);
        wg_store_update(store);
    }
    assert_null(wg_store_problem(store));
}
