#include "cli/clients/top/details.h"

#include "cli/clients/top/rows.h"
#include "wavegauge/text.h"

static void add(struct wg_top_details *details, const char *name, const struct wg_cell *value)
{
    if (value->is_blank || details->count == WG_TOP_MOST_DETAILS)
        return;

    struct wg_top_detail *detail = &details->items[details->count++];
    wg_text_copy(detail->name, sizeof(detail->name), name);
    detail->value = *value;
}

static void add_number(struct wg_top_details *details, const char *name, double number,
                       double limit, const char *unit)
{
    struct wg_cell value = { 0 };

    wg_top_set_number(&value, number, limit, unit);
    add(details, name, &value);
}

static void add_clock(struct wg_top_details *details, const char *name, const json_t *gpu,
                      const char *domain)
{
    add_number(details, name, wg_json_inner_number(gpu, "clock_hertz", domain) / 1e6,
               wg_json_inner_number(gpu, "clock_max_hertz", domain) / 1e6, "MHz");
}

static void add_throttling(struct wg_top_details *details, const json_t *gpu)
{
    struct wg_cell value = { .style = WG_STYLE_ACCENT };

    if (wg_top_describe_throttling(gpu, value.text, sizeof(value.text)) && value.text[0])
        add(details, "throttled by", &value);
}

/* A link slows down to save power, so one below its best is no fault in itself. */
static void add_link(struct wg_top_details *details, const json_t *gpu)
{
    struct wg_cell value = { 0 };
    char now[24], best[24];

    if (!wg_top_describe_link(wg_json_number(gpu, "pcie_transfers_per_second"),
                              wg_json_number(gpu, "pcie_lanes"), now, sizeof(now)))
        return;

    bool is_slower =
        wg_top_describe_link(wg_json_number(gpu, "pcie_max_transfers_per_second"),
                             wg_json_number(gpu, "pcie_max_lanes"), best, sizeof(best)) &&
        strcmp(now, best) != 0;
    wg_cell_set(&value, NAN, "%s%s%s", now, is_slower ? " of " : "", is_slower ? best : "");
    add(details, "PCIe", &value);
}

static void add_temperature(struct wg_top_details *details, const char *name, const json_t *gpu,
                            const char *sensor)
{
    add_number(details, name, wg_json_inner_number(gpu, "temperature_celsius", sensor), NAN, "C");
}

/* Without progress, a hung kernel looks like a working one. */
static void add_progress(struct wg_top_details *details, const struct wg_top_snapshot *snapshot,
                         const json_t *gpu)
{
    const json_t *findings =
        json_object_get(snapshot->findings_by_gpu, wg_json_text(gpu, "gpu", "?"));

    WG_EACH_JSON(finding, findings) {
        if (wg_json_is(finding, "finding", "hangs_unseen") &&
            wg_top_sum(gpu, NAN, "queues", "compute") > 0)
            add(details, "progress", &(struct wg_cell){ "not read", .style = WG_STYLE_FAINT });
    }
}

void wg_top_details_of(const struct wg_top_snapshot *snapshot, const json_t *gpu,
                       struct wg_top_details *ret)
{
    struct wg_cell gtt = { 0 };

    ret->count = 0;
    add_throttling(ret, gpu);
    add_clock(ret, "clock", gpu, "graphics");
    add_clock(ret, "memory clock", gpu, "memory");
    add_number(ret, "fan", wg_json_number(gpu, "fan_rpm"), NAN, "rpm");
    add_link(ret, gpu);

    wg_top_set_bytes(&gtt, wg_json_inner_number(gpu, "memory_used_bytes", "gtt"),
                     wg_json_inner_number(gpu, "memory_size_bytes", "gtt"));
    if (!wg_top_gtt_matters(gpu)) /* Otherwise it has a column and a graph. */
        add(ret, "GTT", &gtt);
    add_temperature(ret, "edge", gpu, "edge");
    add_temperature(ret, "junction", gpu, "junction");
    add_temperature(ret, "memory", gpu, "memory");
    add_number(ret, "memory load", 100 * wg_json_number(gpu, "memory_busy_ratio"), NAN, "%");
    add_number(ret, "video load", 100 * wg_json_number(gpu, "video_busy_ratio"), NAN, "%");
    add_progress(ret, snapshot, gpu);
}
