#include "tests/support/metrics_table.h"

#include <string.h>
#include <strings.h>

#include "wavegauge/text.h"

static const struct {
    const char *name;
    enum wg_field field;
} names[] = {
    { "temperature_edge", WG_FIELD_TEMPERATURE_EDGE },
    { "temperature_gfx", WG_FIELD_TEMPERATURE_EDGE },
    { "temperature_hotspot", WG_FIELD_TEMPERATURE_HOTSPOT },
    { "temperature_mem", WG_FIELD_TEMPERATURE_MEM },
    { "temperature_vrgfx", WG_FIELD_TEMPERATURE_VRGFX },
    { "temperature_vrsoc", WG_FIELD_TEMPERATURE_VRSOC },
    { "temperature_vrmem", WG_FIELD_TEMPERATURE_VRMEM },
    { "temperature_soc", WG_FIELD_TEMPERATURE_SOC },
    { "temperature_skin", WG_FIELD_TEMPERATURE_SKIN },
    { "temperature_hbm", WG_FIELD_TEMPERATURE_HBM },
    { "average_gfx_activity", WG_FIELD_GFX_ACTIVITY },
    { "average_umc_activity", WG_FIELD_UMC_ACTIVITY },
    { "average_mm_activity", WG_FIELD_VCN_ACTIVITY },
    { "average_vcn_activity", WG_FIELD_VCN_ACTIVITY },
    { "vcn_activity", WG_FIELD_VCN_ACTIVITY },
    { "vcn_busy", WG_FIELD_VCN_ACTIVITY },
    { "jpeg_activity", WG_FIELD_JPEG_ACTIVITY },
    { "jpeg_busy", WG_FIELD_JPEG_ACTIVITY },
    { "gfx_activity_acc", WG_FIELD_GFX_ACTIVITY_ACC },
    { "mem_activity_acc", WG_FIELD_MEM_ACTIVITY_ACC },
    { "gfx_busy_inst", WG_FIELD_GFX_BUSY_INST },
    { "gfx_busy_acc", WG_FIELD_GFX_BUSY_ACC },
    { "mem_max_bandwidth", WG_FIELD_MEM_MAX_BANDWIDTH },
    { "average_socket_power", WG_FIELD_SOCKET_POWER },
    { "curr_socket_power", WG_FIELD_SOCKET_POWER },
    { "energy_accumulator", WG_FIELD_ENERGY },
    { "voltage_gfx", WG_FIELD_VOLTAGE_GFX },
    { "average_gfx_voltage", WG_FIELD_VOLTAGE_GFX },
    { "voltage_soc", WG_FIELD_VOLTAGE_SOC },
    { "average_soc_voltage", WG_FIELD_VOLTAGE_SOC },
    { "voltage_mem", WG_FIELD_VOLTAGE_MEM },
    { "current_fan_speed", WG_FIELD_FAN_SPEED },
    { "current_gfxclk", WG_FIELD_CURRENT_GFXCLK },
    { "current_socclk", WG_FIELD_CURRENT_SOCCLK },
    { "current_uclk", WG_FIELD_CURRENT_UCLK },
    { "current_fclk", WG_FIELD_CURRENT_FCLK },
    { "current_vclk", WG_FIELD_CURRENT_VCLK },
    { "current_vclk0", WG_FIELD_CURRENT_VCLK },
    { "current_dclk", WG_FIELD_CURRENT_DCLK },
    { "current_dclk0", WG_FIELD_CURRENT_DCLK },
    { "average_gfxclk_frequency", WG_FIELD_AVERAGE_GFXCLK },
    { "average_socclk_frequency", WG_FIELD_AVERAGE_SOCCLK },
    { "average_uclk_frequency", WG_FIELD_AVERAGE_UCLK },
    { "average_fclk_frequency", WG_FIELD_AVERAGE_FCLK },
    { "average_vclk_frequency", WG_FIELD_AVERAGE_VCLK },
    { "average_vclk0_frequency", WG_FIELD_AVERAGE_VCLK },
    { "average_dclk_frequency", WG_FIELD_AVERAGE_DCLK },
    { "average_dclk0_frequency", WG_FIELD_AVERAGE_DCLK },
    { "indep_throttle_status", WG_FIELD_INDEP_THROTTLE_STATUS },
    { "prochot_residency_acc", WG_FIELD_PROCHOT_RESIDENCY },
    { "ppt_residency_acc", WG_FIELD_PPT_RESIDENCY },
    { "socket_thm_residency_acc", WG_FIELD_SOCKET_THM_RESIDENCY },
    { "vr_thm_residency_acc", WG_FIELD_VR_THM_RESIDENCY },
    { "hbm_thm_residency_acc", WG_FIELD_HBM_THM_RESIDENCY },
    { "throttle_residency_prochot", WG_FIELD_APU_PROCHOT_RESIDENCY },
    { "throttle_residency_spl", WG_FIELD_APU_SPL_RESIDENCY },
    { "throttle_residency_fppt", WG_FIELD_APU_FPPT_RESIDENCY },
    { "throttle_residency_sppt", WG_FIELD_APU_SPPT_RESIDENCY },
    { "throttle_residency_thm_core", WG_FIELD_APU_THM_CORE_RESIDENCY },
    { "throttle_residency_thm_gfx", WG_FIELD_APU_THM_GFX_RESIDENCY },
    { "throttle_residency_thm_soc", WG_FIELD_APU_THM_SOC_RESIDENCY },
    { "pcie_link_width", WG_FIELD_PCIE_LINK_WIDTH },
    { "pcie_link_speed", WG_FIELD_PCIE_LINK_SPEED },
    { "pcie_l0_to_recov_count_acc", WG_FIELD_PCIE_RECOVERIES },
    { "pcie_lc_perf_other_end_recovery", WG_FIELD_PCIE_OTHER_END_RECOVERIES },
    { "pcie_replay_count_acc", WG_FIELD_PCIE_REPLAYS },
    { "pcie_replay_rover_count_acc", WG_FIELD_PCIE_REPLAY_ROLLOVERS },
    { "pcie_nak_sent_count_acc", WG_FIELD_PCIE_NAKS_SENT },
    { "pcie_nak_rcvd_count_acc", WG_FIELD_PCIE_NAKS_RECEIVED },
    { "xgmi_link_width", WG_FIELD_XGMI_LINK_WIDTH },
    { "xgmi_link_speed", WG_FIELD_XGMI_LINK_SPEED },
    { "xgmi_link_status", WG_FIELD_XGMI_LINK_STATUS },
    { "xgmi_read_data_acc", WG_FIELD_XGMI_READ_DATA },
    { "xgmi_write_data_acc", WG_FIELD_XGMI_WRITE_DATA },
    { "firmware_timestamp", WG_FIELD_FIRMWARE_TIMESTAMP },
    { "num_partition", WG_FIELD_NUM_PARTITION },
};

enum wg_field wg_field_named(const char *name)
{
    const char *member = strchr(name, '.');

    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++) {
        if (strcasecmp(member ? member + 1 : name, names[i].name) == 0)
            return names[i].field;
    }
    return WG_FIELD_NONE;
}

static size_t split(struct wg_span line, struct wg_span *ret, size_t room)
{
    size_t count = 0;

    while (count < room && wg_span_next_field(&line, '\t', &ret[count]))
        count++;
    return count;
}

static size_t number(struct wg_span text)
{
    uint64_t value = 0;
    bool is_hex = text.size > 1 && text.data[1] == 'x';

    assert_int_equal(is_hex ? wg_parse_hex(text, &value) : wg_parse_u64(text, &value), 0);
    return value;
}

static struct wg_table_row *add_row(struct wg_table *table, struct wg_span name,
                                    struct wg_span offset, struct wg_span width,
                                    struct wg_span count)
{
    assert_true(table->row_count < WG_ARRAY_LEN(table->rows));

    struct wg_table_row *row = &table->rows[table->row_count++];
    assert_true(wg_span_copy(name, row->name, sizeof(row->name)));
    row->offset = number(offset);
    row->width = number(width);
    row->count = number(count);
    return row;
}

void wg_table_store(struct wg_table *table, size_t offset, size_t width, uint64_t value)
{
    assert_true(offset + width <= sizeof(table->bytes));
    for (size_t i = 0; i < width; i++)
        table->bytes[offset + i] = (char)(value >> 8 * i);
}

/* The last column is there only for the tables that describe themselves. */
static void load_row(struct wg_table *table, const char *version, struct wg_span line)
{
    enum {
        VERSION,
        SIZE,
        NAME,
        OFFSET,
        WIDTH,
        COUNT,
        ENCODING,
        COLUMNS
    };
    struct wg_span cells[COLUMNS] = { 0 };
    size_t columns = split(line, cells, COLUMNS);

    if (columns < ENCODING || !wg_span_equals(cells[VERSION], version))
        return;

    table->size = number(cells[SIZE]);
    if (wg_span_equals(cells[NAME], "xcp_stats")) {
        table->stride = number(cells[WIDTH]);
        return;
    }

    struct wg_table_row *row =
        add_row(table, cells[NAME], cells[OFFSET], cells[WIDTH], cells[COUNT]);
    if (columns == COLUMNS) {
        wg_table_store(table, row->offset - 8, 8, number(cells[ENCODING]));
        wg_table_store(table, 4, 4, table->row_count);
    }
}

void wg_table_make(const char *version, struct wg_table *ret)
{
    bool described = strchr(version, '/');
    const char *dot = strchr(version, '.');
    struct wg_buffer text = { 0 };
    struct wg_span line;

    wg_kernel_table_read(described ? "gpu_metrics_attrs.tsv" : "gpu_metrics.tsv", &text);
    memset(ret, 0, sizeof(*ret));
    memset(ret->bytes, 0xff, sizeof(ret->bytes));
    for (struct wg_span rest = wg_buffer_span(&text); wg_span_next_line(&rest, &line);)
        load_row(ret, version, line);
    wg_buffer_free(&text);

    assert_true(ret->size > 0);
    ret->file = version[0] == 'x' ? WG_METRICS_XCP : WG_METRICS_GPU;
    wg_table_store(ret, 0, 2, ret->size);
    wg_table_store(ret, 2, 1, dot[-1] - '0');
    wg_table_store(ret, 3, 1, dot[1] - '0');
}

const struct wg_table_row *wg_table_find(const struct wg_table *table, const char *name)
{
    for (size_t i = 0; i < table->row_count; i++) {
        const char *member = strchr(table->rows[i].name, '.');

        if (strcasecmp(member ? member + 1 : table->rows[i].name, name) == 0)
            return &table->rows[i];
    }
    fail_msg("the table has no %s", name);
    abort();
}

void wg_table_set_element(struct wg_table *table, const char *name, size_t partition, size_t index,
                          uint64_t value)
{
    const struct wg_table_row *row = wg_table_find(table, name);

    assert_true(index < row->count);
    wg_table_store(table, row->offset + partition * table->stride + index * row->width, row->width,
                   value);
}

void wg_table_set(struct wg_table *table, const char *name, uint64_t value)
{
    wg_table_set_element(table, name, 0, 0, value);
}

struct wg_span wg_table_span(const struct wg_table *table)
{
    return (struct wg_span){ table->bytes, table->size };
}
