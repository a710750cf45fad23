/* Findings about the node around the GPUs: its RDMA links and its settings. */
#include <string.h>

#include "daemon/findings/check.h"
#include "wavegauge/text.h"

#define RECENT_DROP_SECONDS 900

struct port {
    const char *device, *number;
    double up, downs, last_down_seconds;
};

static double port_value(const struct wg_readings *readings, enum wg_reading reading,
                         const struct port *port)
{
    for (size_t i = readings->starts[reading]; i < readings->starts[reading + 1]; i++) {
        const char *labels[WG_MAX_READING_LABELS];

        wg_series_labels(readings, &readings->series[i], labels);
        if (strcmp(labels[0], port->device) == 0 && strcmp(labels[1], port->number) == 0)
            return wg_series_value(&readings->series[i], reading == WG_READING_RDMA_LINK_DOWNS);
    }
    return NAN;
}

/* Gives each port that has been up, from `*cursor`, which starts at 0. */
static bool next_port(const struct wg_model *model, size_t *cursor, struct port *ret)
{
    const struct wg_readings *readings = &model->readings;
    size_t index = readings->starts[WG_READING_RDMA_PORT_UP] + (*cursor)++;
    const char *labels[WG_MAX_READING_LABELS];

    if (index >= readings->starts[WG_READING_RDMA_PORT_UP + 1])
        return false;
    wg_series_labels(readings, &readings->series[index], labels);
    *ret = (struct port){ labels[0], labels[1], wg_series_value(&readings->series[index], false) };
    ret->downs = port_value(readings, WG_READING_RDMA_LINK_DOWNS, ret);
    ret->last_down_seconds = port_value(readings, WG_READING_RDMA_LAST_DOWN, ret);
    return true;
}

/* Lists the ports that are down, or else those that are up again after a recent drop. */
static enum wg_answer list_ports(struct wg_check *check, bool up, char ret[WG_NAME_SIZE])
{
    enum wg_answer answer = WG_NO;
    double latest_age_seconds = NAN;
    struct port port;

    ret[0] = '\0';
    for (size_t cursor = 0; next_port(check->model, &cursor, &port);) {
        double age_seconds = wg_seconds(check->model->wall_ns) - port.last_down_seconds;
        char name[WG_NAME_SIZE];

        if (isnan(port.up) && answer == WG_NO)
            answer = WG_CANNOT_TELL;
        if (port.up != up || (up && !(age_seconds < RECENT_DROP_SECONDS)))
            continue;

        wg_text_format(name, sizeof(name), "%s/%s", port.device, port.number);
        wg_add_word(ret, WG_NAME_SIZE, name);
        latest_age_seconds = fmin(latest_age_seconds, age_seconds);
        check->badness += port.downs;
        answer = WG_YES;
    }
    check->age_seconds = fmax(latest_age_seconds, 0);
    return answer;
}

enum wg_answer wg_check_rdma_port_down(struct wg_check *check)
{
    char ports[WG_NAME_SIZE];
    enum wg_answer answer = list_ports(check, false, ports);

    return answer != WG_YES ? answer : wg_raise(check, "has lost the RDMA link of %s", ports);
}

enum wg_answer wg_check_rdma_link_flaps(struct wg_check *check)
{
    char ports[WG_NAME_SIZE];
    enum wg_answer answer = list_ports(check, true, ports);

    return answer != WG_YES
               ? answer
               : wg_raise(check, "lost and regained the RDMA link of %s (%.0f drop%s so far)",
                          ports, check->badness, wg_plural(check->badness));
}

/* AMD asks for the two settings below on Instinct nodes. */
static bool needs_tuned_host(const struct wg_gpu *gpu)
{
    return gpu->present && wg_is_cdna(gpu);
}

enum wg_answer wg_check_numa_balancing(struct wg_check *check)
{
    const struct wg_readings *readings = &check->model->readings;
    const struct wg_list *gpus = &check->model->gpus_by_address;
    size_t index = readings->starts[WG_READING_NUMA_BALANCING];
    double is_on = index < readings->starts[WG_READING_NUMA_BALANCING + 1]
                       ? wg_series_value(&readings->series[index], false)
                       : NAN;

    for (size_t i = 0; is_on == 1 && i < gpus->count; i++)
        if (needs_tuned_host(gpus->items[i]))
            return wg_raise(check, "has automatic NUMA balancing turned on");
    return wg_no_unless_absent(is_on);
}

enum wg_answer wg_check_iommu_translates(struct wg_check *check)
{
    size_t count = 0;

    WG_EACH(const struct wg_gpu *, gpu, &check->model->gpus_by_address)
        count +=
            needs_tuned_host(gpu) && (wg_reading_value(gpu, WG_READING_IOMMU_INFO, "DMA") == 1 ||
                                      wg_reading_value(gpu, WG_READING_IOMMU_INFO, "DMA-FQ") == 1);
    return count == 0 ? WG_NO
                      : wg_raise(check, "has %zu GPU%s whose IOMMU is not in passthrough mode",
                                 count, wg_plural((double)count));
}
