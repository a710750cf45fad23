#include "daemon/sampler/roles.h"

static const struct wg_thread_traits traits[] = {
#define THREAD(id, phase_ms, budget_share, patience_ms)                                            \
    { (phase_ms)*WG_MILLISECOND, budget_share, (patience_ms)*WG_MILLISECOND },
#include "wavegauge/threads.def"
};

void wg_roles_init(struct wg_sampler *sampler)
{
    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++) {
        struct wg_role *role = &sampler->roles[i];

        role->sampler = sampler;
        role->kind = (enum wg_thread_kind)WG_MIN(i, (size_t)WG_THREAD_GPU);
        role->traits = &traits[role->kind];
        role->gpu_index =
            i < WG_CHANNEL_FIRST_GPU ? WG_NO_GPU : (uint8_t)(i - WG_CHANNEL_FIRST_GPU);
        role->channel = wg_rings_channel(sampler->rings, i);
        role->ring = wg_rings_end(sampler->rings, i);
    }
    atomic_init(&sampler->role_count, WG_CHANNEL_FIRST_GPU);
}

void wg_roles_release(struct wg_sampler *sampler)
{
    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++) {
        wg_view_unref(sampler->roles[i].view);
        wg_view_unref(atomic_load(&sampler->roles[i].mailbox));
    }
}

/* Without a KFD context the workers are in idle mode, and seldom look at their mailboxes. */
static bool ends_idle_mode(const struct wg_view *last, const struct wg_view *view)
{
    return !last || (last->kfd_context_count == 0 &&
                     (view->kfd_context_count > 0 || view->incarnation != last->incarnation));
}

/* If memory runs out, the others keep their old view, which soon expires. */
void wg_roles_share_view(struct wg_sampler *sampler, const struct wg_view *draft)
{
    struct wg_role *host = &sampler->roles[WG_THREAD_HOST];
    size_t count = WG_CHANNEL_FIRST_GPU + draft->gpu_count;
    struct wg_view *view;

    if (wg_view_copy(draft, &view) < 0)
        return;

    bool wakes = !sampler->single_pass && ends_idle_mode(host->view, view);
    for (struct wg_role *role = host + 1; role < sampler->roles + count; role++) {
        /* Publishes the view's content to the exchange in wg_role_take_view. */
        wg_view_unref(
            atomic_exchange_explicit(&role->mailbox, wg_view_ref(view), memory_order_acq_rel));
        if (wakes)
            wg_role_wake(role);
    }
    wg_view_unref(host->view);
    host->view = view;

    if (atomic_exchange(&sampler->role_count, count) != count)
        wg_alarm_ring(&sampler->supervisor_alarm);
}

bool wg_role_take_view(struct wg_role *role)
{
    struct wg_view *view = atomic_exchange_explicit(&role->mailbox, NULL, memory_order_acquire);

    if (view) {
        wg_view_unref(role->view);
        role->view = view;
    }
    return view != NULL;
}

void wg_role_wake(struct wg_role *role)
{
    atomic_fetch_add(&role->steps_asked, 1);
    wg_alarm_ring(&role->alarm);
}

bool wg_role_has_answered(const struct wg_role *role)
{
    return atomic_load(&role->steps_answered) == atomic_load(&role->steps_asked);
}
