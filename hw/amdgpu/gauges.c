#include "hw/amdgpu/gauges.h"

#include <math.h>

#include "hw/amdgpu/chip.h"

/* No running chip draws less. Some APUs count watts where the driver expects milliwatts, and even
 * the hungriest of those then stays below this. */
#define LEAST_WATTS 0.3

/* No XGMI lane comes near 1,024 Gbit/s. Before March 2026, an MI350's driver passed the firmware's
 * number on with its ten bits of fraction. */
#define Q10 1024
#define LEAST_Q10_XGMI_RATE (Q10 * 1e9)

enum quantity {
    RATIO,
    TEMPERATURE,
    POWER,
    STEADY_CLOCK,
    GATED_CLOCK,
    VOLTAGE,
    FAN_SPEED,
    LANES,
    PCIE_RATE,
    DATA_RATE,
};

/* A table value times `factor`, over `divisor`, is in the base unit. Dividing keeps 0.07 from
 * being served as 0.07000000000000001. Firmware fills in 0 for sensors that a board lacks, so 0 is
 * a value only where it can be one. */
static const struct {
    double factor;
    double divisor;
    double least;
    double most;
    bool may_be_zero;
} quantities[] = {
    [RATIO] = { 1, 100, 0, 1, true },
    [TEMPERATURE] = { 1, 1, -100, 200, false },
    [POWER] = { 1, 1, LEAST_WATTS, 10000, false },
    [STEADY_CLOCK] = { 1e6, 1, 0, 20e9, false },
    [GATED_CLOCK] = { 1e6, 1, 0, 20e9, true },
    [VOLTAGE] = { 1, 1000, 0, 60, false },
    [FAN_SPEED] = { 1, 1, 0, 30000, true },
    [LANES] = { 1, 1, 0, 32, false },
    [PCIE_RATE] = { 1e8, 1, 2.5e9, 256e9, false },
    [DATA_RATE] = { 1e9, 1, 0, 1e15, false },
};

static const struct {
    uint8_t quantity;
    uint8_t field;
    uint8_t otherwise; /* where the first field gives nothing */
} rows[WG_GAUGE_COUNT] = {
#define GAUGE(id, quantity, field, otherwise, ...)                                                 \
    { quantity, WG_FIELD_##field, WG_FIELD_##otherwise },
#include "hw/amdgpu/gauges.def"
};

static bool is_possible(enum quantity quantity, double value)
{
    return value >= quantities[quantity].least && value <= quantities[quantity].most &&
           (value != 0 || quantities[quantity].may_be_zero);
}

double wg_gauge_checked(enum wg_gauge gauge, double value)
{
    return is_possible(rows[gauge].quantity, value) ? value : NAN;
}

/* Returns how much finer an APU's table counts than a discrete GPU's. */
static double apu_divisor(const struct wg_metrics *table, unsigned quirks, enum quantity quantity)
{
    if (table->format == 1)
        return 1;
    if (quantity == TEMPERATURE)
        return 100;
    if (quantity == POWER)
        return 1000;
    if (quantity == RATIO && table->format == 2 && !(quirks & WG_QUIRK_ACTIVITY_UNIT))
        return 100;
    return 1;
}

/* Returns the mean of the possible values among elements `first` to `end`. */
static double mean(const struct wg_metrics *table, unsigned quirks, enum quantity quantity,
                   enum wg_field field, size_t first, size_t end)
{
    double factor = quantities[quantity].factor;
    double divisor = quantities[quantity].divisor * apu_divisor(table, quirks, quantity);
    double sum = 0;
    size_t count = 0;

    for (size_t i = first; i < end; i++) {
        uint64_t raw = wg_metrics_get(table, field, i);

        if (raw != WG_UNKNOWN && is_possible(quantity, (double)raw * factor / divisor)) {
            sum += (double)raw;
            count++;
        }
    }
    return count > 0 ? sum * factor / (divisor * (double)count) : NAN;
}

static void demote_to_fallback(struct wg_gauges *gauges, enum wg_gauge gauge)
{
    gauges->fallback[gauge] = gauges->values[gauge];
    gauges->values[gauge] = NAN;
}

static void distrust_apu_values(const struct wg_metrics *table, unsigned quirks,
                                struct wg_gauges *gauges)
{
    /* The driver knows the firmware's version, and scales the busy files by it. */
    if (table->format == 3 || (quirks & WG_QUIRK_ACTIVITY_UNIT)) {
        demote_to_fallback(gauges, WG_GAUGE_BUSY);
        gauges->values[WG_GAUGE_VIDEO_BUSY] = NAN;
    }

    /* Sixteen bits of milliwatts end at 65.5 W. */
    if (table->format == 2) {
        if (quirks & WG_QUIRK_POWER_UNIT)
            gauges->values[WG_GAUGE_POWER] = NAN;
        demote_to_fallback(gauges, WG_GAUGE_POWER);
    }
}

/* On Navi 3x, Linux 6.1 gives the link's generation where every other table has tenths of a GT/s.
 * No link is slower than 2.5 GT/s, so the two cannot be confused. */
static double pcie_rate(const struct wg_metrics *table, double as_tenths)
{
    static const double generations[] = { NAN, 2.5e9, 5e9, 8e9, 16e9, 32e9, 64e9 };
    uint64_t raw = wg_metrics_get(table, WG_FIELD_PCIE_LINK_SPEED, 0);

    return raw < WG_ARRAY_LEN(generations) ? generations[raw] : as_tenths;
}

void wg_gauges_from_table(const struct wg_metrics *table, unsigned quirks, struct wg_gauges *ret)
{
    for (size_t gauge = 0; gauge < WG_GAUGE_COUNT; gauge++) {
        enum quantity quantity = rows[gauge].quantity;
        enum wg_field field = rows[gauge].field;
        double value = mean(table, quirks, quantity, field, 0, wg_metrics_count(table, field));

        if (isnan(value))
            value = mean(table, quirks, quantity, rows[gauge].otherwise, 0, 1);
        ret->values[gauge] = value;
        ret->fallback[gauge] = NAN;
    }

    if (ret->values[WG_GAUGE_XGMI_RATE] >= LEAST_Q10_XGMI_RATE)
        ret->values[WG_GAUGE_XGMI_RATE] /= Q10;

    for (size_t i = 0; i < WG_MAX_HBM_STACKS; i++)
        ret->hbm_temperatures[i] =
            mean(table, quirks, TEMPERATURE, WG_FIELD_TEMPERATURE_HBM, i, i + 1);

    ret->values[WG_GAUGE_PCIE_RATE] = pcie_rate(table, ret->values[WG_GAUGE_PCIE_RATE]);
    if (table->format == 1 && (quirks & WG_QUIRK_TARGET_CLOCK) &&
        wg_metrics_get(table, WG_FIELD_AVERAGE_GFXCLK, 0) == 0)
        ret->values[WG_GAUGE_GRAPHICS_CLOCK] = 0;
    if (table->format > 1)
        distrust_apu_values(table, quirks, ret);
}
