#include "hw/amdgpu/metrics.h"

#include <errno.h>
#include <string.h>

#include "hw/amdgpu/metrics_layouts.h"
#include "wavegauge/text.h"

#define HEADER_SIZE 4
#define FIRST_RECORD 8
#define DESCRIPTOR_SIZE 8
#define TYPE_COUNT 8

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the layouts are little-endian");

/* The values of a self-describing table are not aligned. */
static uint64_t load(const char *bytes, size_t width)
{
    uint64_t value = 0;

    memcpy(&value, bytes, width);
    return value;
}

uint64_t wg_metrics_get(const struct wg_metrics *table, enum wg_field field, size_t index)
{
    const struct wg_metrics_place *place = &table->places[field];

    if (index >= place->count)
        return WG_UNKNOWN;

    size_t offset = place->offset + index / place->per_group * table->stride +
                    index % place->per_group * place->width;
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * place->width);
    uint64_t value = load(table->bytes + offset, place->width);

    if (value == all_ones || (place->is_signed && value > all_ones / 2))
        return WG_UNKNOWN;
    return value;
}

/* Each partition fills its array from the start, so the arrays are joined without their tails. */
static void join_partitions(struct wg_metrics *table, enum wg_field field)
{
    struct wg_metrics_place *place = &table->places[field];
    uint64_t partitions = wg_metrics_get(table, WG_FIELD_NUM_PARTITION, 0);
    size_t filled = 0;

    if (partitions == 0 || partitions > WG_MAX_PARTITIONS)
        partitions = 1;

    place->count = place->per_group * partitions;
    for (size_t i = 0; i < place->count; i++) {
        if (wg_metrics_get(table, field, i) != WG_UNKNOWN)
            filled = WG_MAX(filled, i % place->per_group + 1);
    }
    place->per_group = filled;
    place->count = filled * partitions;
}

static void place_fixed_fields(struct wg_metrics *table, const struct wg_layout_field *row,
                               size_t size)
{
    /* num_partition lies before the arrays that need it. */
    for (; row && row->field && row->offset < size; row++) {

        table->places[row->field] = (struct wg_metrics_place){
            .offset = row->offset,
            .count = row->count,
            .per_group = row->count,
            .width = row->width,
        };
        if (row->per_partition)
            join_partitions(table, row->field);
    }
}

static int place_described_fields(struct wg_metrics *table, size_t size)
{
    if (size < FIRST_RECORD)
        return -EBADMSG;

    size_t offset = FIRST_RECORD;
    for (uint64_t left = load(table->bytes + HEADER_SIZE, 4); left > 0; left--) {
        if (size - offset < DESCRIPTOR_SIZE)
            return -EBADMSG;

        uint64_t descriptor = load(table->bytes + offset, DESCRIPTOR_SIZE);
        unsigned count = descriptor & 0x3ff;
        unsigned id = descriptor >> 10 & 0x3ff;
        unsigned type = descriptor >> 20 & 0xf;
        unsigned unit = descriptor >> 24 & 0xff;

        /* Without the width of its values, the next record cannot be found. */
        if (type >= TYPE_COUNT)
            return -EBADMSG;

        size_t width = (size_t)1 << type / 2;
        offset += DESCRIPTOR_SIZE;
        if (size - offset < count * width)
            return -EBADMSG;

        enum wg_field field = wg_layout_attribute(id, unit);
        if (field != WG_FIELD_NONE) {
            table->places[field] = (struct wg_metrics_place){
                .offset = offset,
                .count = count,
                .per_group = count,
                .width = width,
                .is_signed = type % 2,
            };
        }
        offset += count * width;
    }
    return 0;
}

int wg_metrics_open(enum wg_metrics_file file, struct wg_span bytes, struct wg_metrics *ret)
{
    if (bytes.size < HEADER_SIZE)
        return -EBADMSG;

    struct wg_metrics table = {
        .bytes = bytes.data,
        .format = (uint8_t)bytes.data[2],
        .content = (uint8_t)bytes.data[3],
    };
    const struct wg_layout *layout = wg_layout_find(file, table.format, table.content);
    if (!layout)
        return -EPROTONOSUPPORT;

    size_t stated_size = load(bytes.data, 2);
    if (stated_size > bytes.size)
        return -EBADMSG;

    if (layout->fields) {
        /* A known version with another size has a layout that we do not know. */
        if (stated_size != layout->size)
            return -EBADMSG;
        table.stride = layout->partition_stride;
        place_fixed_fields(&table, layout->common, layout->size);
        place_fixed_fields(&table, layout->fields, layout->size);
    } else {
        int error = place_described_fields(&table, stated_size);
        if (error < 0)
            return error;
    }

    *ret = table;
    return 0;
}

void wg_metrics_describe_refusal(struct wg_span bytes, int error, char *ret, size_t size)
{
    if (bytes.size < HEADER_SIZE) {
        wg_text_format(ret, size, "%zu bytes are too few for a header", bytes.size);
        return;
    }

    unsigned format = (uint8_t)bytes.data[2];
    unsigned content = (uint8_t)bytes.data[3];

    if (error == -EPROTONOSUPPORT)
        wg_text_format(ret, size, "version %u.%u is not known", format, content);
    else
        wg_text_format(ret, size, "version %u.%u is short or malformed (%zu bytes, %u stated)",
                       format, content, bytes.size, (unsigned)load(bytes.data, 2));
}
