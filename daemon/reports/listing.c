/* Chooses the reports for a reply, and puts them in order. */
#include <errno.h>
#include <string.h>

#include "daemon/model/names.h"
#include "daemon/model/workload_copies.h"
#include "daemon/reports/open_report.h"
#include "daemon/reports/reports.h"
#include "wavegauge/json_build.h"

/* A list takes no further ended report once it is this long, so that any client can parse it. */
#define MOST_LIST_BYTES ((size_t)8 << 20)

struct listing {
    const struct wg_report_filter *filter;
    struct wg_buffer *text;
    size_t most; /* This limits running and ended reports together. */
    size_t running, ended;
};

static size_t count_written(const struct listing *listing)
{
    return listing->running + listing->ended;
}

static bool has_room(const struct listing *listing, bool is_running)
{
    return count_written(listing) < listing->most &&
           (is_running ||
            (listing->ended < WG_RECENT_REPORTS && listing->text->size < MOST_LIST_BYTES));
}

static void add_separator(struct listing *listing)
{
    wg_buffer_add_text(listing->text, count_written(listing) > 0 ? "," : "");
}

/* This goes by the monotonic clock, because the wall clock may have been set back. */
static int latest_first(const void *first, const void *second)
{
    const struct wg_open_report *a = *(const struct wg_open_report *const *)first;
    const struct wg_open_report *b = *(const struct wg_open_report *const *)second;

    return WG_ORDER(b->present, a->present) ?: WG_ORDER(b->present_ns, a->present_ns)
           ?: WG_ORDER(b->start_ns, a->start_ns) ?: wg_workload_compare(a->workload, b->workload);
}

static bool was_on(const struct wg_open_report *report, const char *address)
{
    WG_EACH(const struct wg_partition_totals *, totals, &report->partitions)
        if (strcmp(totals->partition->gpu->record.pci, address) == 0)
            return true;
    return false;
}

static void release_list(struct wg_list *list)
{
    wg_list_free(list, NULL);
}

static int write_open(const struct wg_reports *reports, struct listing *listing)
{
    WG_CLEANUP(release_list) struct wg_list chosen = { 0 };
    const struct wg_report_filter *filter = listing->filter;

    WG_EACH(struct wg_open_report *, open, &reports->open) {
        const struct wg_job_names names = wg_workload_names(open->workload);

        if (wg_report_filter_admits(filter, &names, open->workload->uid) &&
            (!filter->gpu || was_on(open, filter->gpu)) && !wg_list_append(&chosen, open))
            return -ENOMEM;
    }
    if (chosen.count > 1)
        qsort(chosen.items, chosen.count, sizeof(*chosen.items), latest_first);

    WG_EACH(const struct wg_open_report *, open, &chosen) {
        if (!has_room(listing, open->present))
            break;
        add_separator(listing);
        wg_json_write(wg_report_json(reports->model, open), listing->text);
        ++*(open->present ? &listing->running : &listing->ended);
    }
    return 0;
}

/* A report whose checksum is wrong is left out. */
static int write_stored(const struct wg_list *stored, struct listing *listing)
{
    for (size_t i = stored->count; i-- > 0 && has_room(listing, false);) {
        size_t size_before = listing->text->size;

        if (!wg_stored_report_matches(stored->items[i], listing->filter))
            continue;
        add_separator(listing);

        int r = wg_stored_report_write(stored->items[i], listing->text);
        if (r == -EBADMSG)
            listing->text->size = size_before;
        else if (r < 0)
            return r;
        listing->ended += r == 0;
    }
    return 0;
}

/* Only a name that no recent report has is looked for on the disk, so an epilog never waits. */
static int write_reports(const struct wg_reports *reports, struct listing *listing)
{
    const struct wg_report_filter *filter = listing->filter;
    struct wg_list found = { 0 };

    if (filter->gpu && !wg_gpu_at(reports->model, filter->gpu))
        return -ENOENT;

    int r = write_open(reports, listing);
    if (r == 0)
        r = write_stored(wg_store_recent_reports(reports->store), listing);
    if (r < 0 || (filter->name && count_written(listing) > 0))
        return r;
    if (wg_store_is_loading(reports->store))
        return -EAGAIN;

    if (filter->name)
        r = wg_store_search(reports->store, filter, &found);
    if (r == 0)
        r = write_stored(&found, listing);
    wg_list_free(&found, free);
    return r;
}

int wg_reports_write_list(const struct wg_reports *reports, const struct wg_report_filter *filter,
                          struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, "{\"jobs\":[");
    int r = write_reports(reports, &(struct listing){ filter, ret, SIZE_MAX });
    wg_buffer_add_text(ret, "]}\n");
    return r < 0 ? r : ret->failed ? -ENOMEM : 0;
}

int wg_reports_write_latest(const struct wg_reports *reports, const struct wg_report_filter *filter,
                            struct wg_buffer *ret)
{
    struct listing listing = { filter, ret, 1 };
    int r = write_reports(reports, &listing);

    wg_buffer_add_text(ret, "\n");
    return r < 0 ? r : count_written(&listing) == 0 ? -ENOENT : ret->failed ? -ENOMEM : 0;
}
