/* The causes of a hang: the ranks that do not wait, or else that none differs. */
#include "explain/candidates.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

static const struct {
    const char *kind;
    enum wg_tier tier;
    const char *advice;
} odd_kinds[] = {
    { "gone", WG_TIER_ODD_RANK, "read that rank's log, and look for the OOM killer on its node" },
    { "stuck_on_host", WG_TIER_ODD_RANK, "run wavegauge inspect on that rank's node" },
    { "evicted", WG_TIER_ODD_RANK, "check that node for full VRAM, NUMA balancing and swap" },
    { "spinning", WG_TIER_ODD_RANK, "run wavegauge inspect there, which names the kernel" },
    { "no_waves", WG_TIER_ODD_RANK,
      "run wavegauge inspect there, and check that node for full VRAM and swap" },
    { "busy_on_host", WG_TIER_SUSPECT,
      "see whether that rank is only late, as at a checkpoint, or in a loop" },
    { "working", WG_TIER_SUSPECT, "see whether that rank is only late, or in another loop" },
    { "waiting", WG_TIER_SUSPECT, "run wavegauge inspect there, which names the long kernel" },
    { "unseen", WG_TIER_SUSPECT, "run wavegauge inspect on that node, and wavegauge doctor" },
};

/* All ranks of one kind make one cause, at the place of the first. */
static void add_odd_ranks(struct wg_candidates *candidates, size_t kind)
{
    json_t *first = NULL;
    size_t count = 0;
    char more[48] = "";

    WG_EACH_JSON(odd, json_object_get(candidates->report, "odd_ones"))
        if (wg_json_is(odd, "kind", odd_kinds[kind].kind) && count++ == 0)
            first = odd;
    if (count > 1)
        wg_text_format(more, sizeof(more), ", and for %zu more like it", count - 1);
    if (first)
        wg_candidates_add(candidates,
                          &(struct wg_candidate){ odd_kinds[kind].tier, 0, odd_kinds[kind].kind,
                                                  odd_kinds[kind].advice, .place = first },
                          "the other ranks waited for %s%s", wg_json_text(first, "summary", "one"),
                          more);
}

void wg_explain_hang(struct wg_candidates *candidates)
{
    const json_t *hang = json_object_get(candidates->report, "hang");

    candidates->is_hung = json_is_object(hang);
    if (!candidates->is_hung)
        return;

    size_t before = candidates->count;
    for (size_t kind = 0; kind < WG_ARRAY_LEN(odd_kinds); kind++)
        add_odd_ranks(candidates, kind);

    /* Only a link that was seen to be down is a reason to name the network. */
    bool is_brief = json_is_false(json_object_get(hang, "confirmed"));
    if (candidates->count == before)
        wg_candidates_add(candidates,
                          &(struct wg_candidate){ WG_TIER_HANG, 0, is_brief ? "stalled" : "hung",
                                                  "run wavegauge inspect on two of its nodes, and "
                                                  "compare the kernels that the ranks are in" },
                          "it %s with %.0f of %zu GPUs waiting, and no rank was seen to differ",
                          is_brief ? "stalled" : "hung", wg_json_number(hang, "waiting"),
                          json_array_size(candidates->rows));
}
