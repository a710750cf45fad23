#include "daemon/findings/board_history.h"

#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/findings/findings.h"
#include "daemon/findings/names.h"
#include "daemon/store/incidents.h"
#include "wavegauge/json_build.h"

#define RECOUNT_NS (60 * WG_SECOND)

/* One fault may be bad luck, and a reset or two is common under jobs that are being developed. */
#define REPEATED_FAULTS 2
#define REPEATED_RESETS 3

static json_t *with_known(json_t *facts, const char *key, const char *text)
{
    return text[0] ? wg_json_with(facts, key, json_string(text)) : facts;
}

static json_t *facts_of(const struct wg_board_history *history, const struct wg_gpu *gpu)
{
    json_t *facts = json_pack("{ss ss}", "gpu", gpu->record.pci, "boot_id", history->boot_id);
    json_auto_t *firmware = json_object();

    facts = with_known(facts, "serial", gpu->identity.serial);
    facts = with_known(facts, "unique_id", gpu->identity.unique_id);
    facts = with_known(facts, "model", gpu->identity.model);
    facts = with_known(facts, "vbios", gpu->identity.vbios);

    for (struct wg_reading_cursor each = { gpu, WG_READING_BOARD_INFO }; wg_reading_next(&each);)
        facts = with_known(facts, "part_number", each.labels[0]);
    for (struct wg_reading_cursor each = { gpu, WG_READING_FIRMWARE_INFO }; wg_reading_next(&each);)
        json_object_set_new(firmware, each.labels[0], json_string(each.labels[1]));
    return json_object_size(firmware) > 0 ? wg_json_with(facts, "firmware", WG_STEAL(firmware))
                                          : facts;
}

static enum wg_collector source_of_ids(const struct wg_gpu *gpu)
{
    return gpu->record.vendor == WG_VENDOR_AMD ? WG_COLLECTOR_IDENTITY : WG_COLLECTOR_GAUDI;
}

/* Before its ids have been read, a new board would be taken for the one that it replaced. */
static bool can_be_identified(const struct wg_model *model, const struct wg_gpu *gpu)
{
    return gpu->collector_states[source_of_ids(gpu)].reporting || !wg_gpu_answers(gpu) ||
           !model->config->enabled[source_of_ids(gpu)];
}

static void identify(struct wg_board_history *history, const struct wg_model *model,
                     const struct wg_gpu *gpu)
{
    struct wg_boards *boards = wg_store_boards(history->store);
    struct wg_gpu_history *own = &history->gpus[gpu->record.gpu];
    uint64_t runs = gpu->collector_states[source_of_ids(gpu)].runs;

    own->is_identified &= own->loads == boards->loads;
    bool has_changed = own->gpu_version != gpu->entity.version || own->identity_runs != runs;
    if ((own->is_identified && !(gpu->present && has_changed)) || !can_be_identified(model, gpu))
        return;

    json_auto_t *facts = facts_of(history, gpu);
    struct wg_stored_board *board =
        facts ? wg_boards_identify(boards, facts, wg_timestamp(model->wall_ns)) : NULL;

    if (!board)
        return;
    board->is_present = gpu->present;
    own->is_identified = true;
    own->has_open_incidents = true;
    own->loads = boards->loads;
    own->gpu_version = gpu->entity.version;
    own->identity_runs = runs;
    history->counted_ns = 0;
}

static void count_incidents(struct wg_gpu_history *own, const struct wg_boards *boards,
                            const struct wg_gpu *gpu, double now)
{
    const struct wg_stored_board *board = wg_boards_at(boards, gpu->record.pci);

    own->faults = board ? wg_incidents_count_faults(board) : 0;
    own->resets = board ? wg_incidents_count_resets(boards, board, now) : 0;
    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        unsigned count = board ? wg_incidents_count(board, wg_finding_rows[i].name, now) : 0;

        wg_entity_identify(&own->counts[i].entity);
        own->counts[i] =
            (struct wg_incident_count){ own->counts[i].entity, count, gpu, &wg_finding_rows[i] };
    }
}

static void recount(struct wg_board_history *history, const struct wg_model *model)
{
    const struct wg_boards *boards = wg_store_boards(history->store);

    if (history->counted_ns != 0 && history->counted_generation == boards->generation &&
        model->now_ns - history->counted_ns < RECOUNT_NS)
        return;
    WG_EACH(const struct wg_gpu *, gpu, &model->served[WG_ENTITY_GPU])
        count_incidents(&history->gpus[gpu->record.gpu], boards, gpu, wg_seconds(model->wall_ns));
    history->counted_generation = boards->generation;
    history->counted_ns = model->now_ns;
}

void wg_board_history_prepare(struct wg_board_history *history, const struct wg_model *model)
{
    wg_store_update(history->store);
    if (model->one_shot || wg_store_is_loading(history->store))
        return;

    WG_EACH(struct wg_stored_board *, board, &wg_store_boards(history->store)->list) {
        const struct wg_gpu *gpu = wg_gpu_at(model, board->address);

        board->is_present = gpu && gpu->present;
    }
    WG_EACH(const struct wg_gpu *, gpu, &model->served[WG_ENTITY_GPU])
        identify(history, model, gpu);
    recount(history, model);
}

void wg_board_history_record(struct wg_findings *findings)
{
    struct wg_board_history *history = &findings->history;
    const struct wg_model *model = findings->model;

    WG_EACH(const struct wg_gpu *, gpu, &model->served[WG_ENTITY_GPU])
        wg_record_incidents(findings, gpu);
    wg_store_update(history->store);
    recount(history, model);
}

bool wg_board_history_is_pending(const struct wg_board_history *history,
                                 const struct wg_model *model)
{
    bool all_identified = true;

    WG_EACH(const struct wg_gpu *, gpu, &model->served[WG_ENTITY_GPU])
        all_identified &= history->gpus[gpu->record.gpu].is_identified;
    WG_EACH(const struct wg_stored_board *, board, &wg_store_boards(history->store)->list)
        if (!all_identified && wg_incidents_count_faults(board) >= REPEATED_FAULTS)
            return true;
    return wg_store_is_loading(history->store);
}

enum wg_answer wg_check_repeat_failure(struct wg_check *check)
{
    const struct wg_gpu_history *own = &check->history->gpus[check->place.gpu->record.gpu];

    if (!own->is_identified)
        return WG_CANNOT_TELL;
    check->badness = own->faults;
    return own->faults < REPEATED_FAULTS
               ? WG_NO
               : wg_raise(check, "has failed %u" WG_REPEAT_FAILURE_WORDS "%d days", own->faults,
                          WG_INCIDENT_WINDOW_DAYS);
}

enum wg_answer wg_check_repeated_resets(struct wg_check *check)
{
    const struct wg_gpu_history *own = &check->history->gpus[check->place.gpu->record.gpu];

    if (!own->is_identified)
        return WG_CANNOT_TELL;
    check->badness = own->resets;
    return own->resets < REPEATED_RESETS
               ? WG_NO
               : wg_raise(check, "was reset %u times in %d days, and no one job explains that",
                          own->resets, WG_INCIDENT_WINDOW_DAYS);
}

enum wg_answer wg_check_store_failed(struct wg_check *check)
{
    const char *problem = wg_store_problem(check->history->store);

    return problem ? wg_raise_unprefixed(check, "%s", problem) : WG_NO;
}
