/* Every offset and mask in hw/gfx against the driver's headers. tests/kernel/registers.py explains
 * the names of the facts. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "hw/gfx/generation.h"
#include "hw/gfx/sdma.h"
#include "tests/support/fixture.h"
#include "wavegauge/text.h"

#define NAME_SIZE 96

static struct wg_buffer table;

/* One chip's rows. */
static struct wg_span rows;
static const char *chip;

static void choose_chip(const char *name)
{
    struct wg_span line, field;

    if (table.size == 0)
        wg_kernel_table_read("registers.tsv", &table);
    chip = name;
    rows = (struct wg_span){ 0 };
    for (struct wg_span rest = wg_buffer_span(&table); wg_span_next_line(&rest, &line);) {
        if (!wg_span_next_field(&line, '\t', &field) || !wg_span_equals(field, name))
            continue;
        if (!rows.data)
            rows.data = field.data;
        rows.size = (size_t)(line.data + line.size - rows.data);
    }
    if (rows.size == 0)
        fail_msg("tests/kernel/registers.py does not say which headers %s has", name);
}

/* 0 for what the chip lacks. */
static uint64_t WG_PRINTF(1, 2) fact(const char *format, ...)
{
    char name[NAME_SIZE], cell[NAME_SIZE + 2];
    struct wg_span rest = rows, text;
    uint64_t value = 0;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);

    wg_text_format(cell, sizeof(cell), "\t%s\t", name);
    if (wg_span_skip_past(&rest, cell) && wg_span_next_line(&rest, &text))
        assert_int_equal(wg_parse_hex(text, &value), 0);
    return value;
}

static void expect(const char *what, uint64_t ours, uint64_t theirs)
{
    if (ours != theirs)
        fail_msg("%s: %s is %#" PRIx64 ", not %#" PRIx64, chip, what, ours, theirs);
}

static void expect_fact(const char *name, uint64_t ours)
{
    expect(name, ours, fact("%s", name));
}

/* We add each of these offsets to the first base of the graphics block. */
static void expect_offset(const char *name, uint64_t ours)
{
    expect_fact(name, ours);
    expect("the index of a base", 0, fact("%s@base", name));
}

static void test_compute_offsets_and_dump_positions(void **state)
{
    static const char *const names[WG_HQD_REGISTER_COUNT] = {
        [WG_HQD_ACTIVE] = "CP_HQD_ACTIVE",
        [WG_HQD_DOORBELL_CONTROL] = "CP_HQD_PQ_DOORBELL_CONTROL",
        [WG_HQD_VMID] = "CP_HQD_VMID",
        [WG_HQD_IQ_TIMER] = "CP_HQD_IQ_TIMER",
        [WG_HQD_RPTR] = "CP_HQD_PQ_RPTR",
        [WG_HQD_CONTROL] = "CP_HQD_PQ_CONTROL",
        [WG_HQD_WPTR_LO] = "CP_HQD_PQ_WPTR_LO",
        [WG_HQD_WPTR_HI] = "CP_HQD_PQ_WPTR_HI",
    };

    (void)state;
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        const struct wg_register_layout *layout = row->layout;

        choose_chip(row->name);
        for (size_t i = 0; i < WG_HQD_REGISTER_COUNT; i++) {
            bool is_narrow = i == WG_HQD_WPTR_LO && fact("%s", names[i]) == 0;
            const char *name = is_narrow ? "CP_HQD_PQ_WPTR" : names[i];

            assert_true(layout->hqd[i] != 0 || i == WG_HQD_WPTR_HI);
            expect_offset(name, layout->hqd[i]);
            if (layout->hqd[i] != 0)
                expect("a position in the dump",
                       layout->dump_first + layout->hqd[i] - layout->mqd_base_addr,
                       fact("%s@dump", name));
        }

        expect_fact("@dump", layout->dump_size);
        expect_offset("CP_MQD_BASE_ADDR", layout->mqd_base_addr);
        expect_offset("CP_IQ_WAIT_TIME1", layout->iq_wait_time);
        expect_offset("CP_IQ_WAIT_TIME2", layout->iq_wait_time + 1);
        expect_offset("SPI_CSQ_WF_ACTIVE_STATUS", layout->wave_status);
        for (unsigned queue = 0; queue < row->queues_per_pipe; queue++) {
            char name[NAME_SIZE];

            wg_text_format(name, sizeof(name), "SPI_CSQ_WF_ACTIVE_COUNT_%u", queue);
            expect_offset(name, layout->wave_count + queue);
        }
    }
}

static void test_compute_masks(void **state)
{
    static const char *const waits[WG_IQ_WAIT_COUNT] = {
        "IB_OFFLOAD", "ATOMIC_OFFLOAD", "WRM_OFFLOAD", "GWS",
        "QUE_SLEEP",  "SCH_WAVE",       "SEM_REARM",   "DEQ_RETRY",
    };

    (void)state;
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        const struct wg_register_layout *layout = row->layout;

        choose_chip(row->name);
        uint64_t aql_mask = fact("CP_HQD_PQ_CONTROL.SLOT_BASED_WPTR");
        expect("the AQL mask", layout->aql_mask,
               aql_mask ? aql_mask : fact("CP_HQD_PQ_CONTROL.NO_UPDATE_RPTR"));
        expect("the AQL value", layout->aql_bits,
               aql_mask ? aql_mask & aql_mask << 1 : layout->aql_mask);
        expect_fact("CP_HQD_PQ_DOORBELL_CONTROL.DOORBELL_OFFSET", layout->doorbell_mask);
        expect_fact("CP_HQD_PQ_CONTROL.PQ_EMPTY", layout->empty_mask);
        expect_fact("CP_HQD_IQ_TIMER.QUANTUM_TIMER", layout->quantum_timer_mask);

        /* The decoders take these to be the same on every chip. */
        expect_fact("CP_HQD_ACTIVE.ACTIVE", 1);
        expect_fact("CP_HQD_VMID.VMID", 0xf);
        expect_fact("CP_HQD_PQ_CONTROL.QUEUE_SIZE", 0x3f);
        expect_fact("CP_HQD_IQ_TIMER.ACTIVE", 1U << 31);
        for (size_t i = 0; i < WG_IQ_WAIT_COUNT; i++)
            expect(waits[i], i == WG_IQ_SEM_REARM && row->no_sem_rearm ? 0 : 0xffU << i % 4 * 8,
                   fact("CP_IQ_WAIT_TIME%d.%s", i < 4 ? 1 : 2, waits[i]));
    }
}

static void choose_sdma_chip(const struct wg_sdma_layout *layout)
{
    static const struct {
        const struct wg_sdma_layout *layout;
        const char *name;
    } known[] = {
        { &wg_sdma_gfx7, "sdma/gfx7" },         { &wg_sdma_gfx8, "sdma/gfx8" },
        { &wg_sdma_vega10, "sdma/vega10" },     { &wg_sdma_vega20, "sdma/vega20" },
        { &wg_sdma_arcturus, "sdma/arcturus" }, { &wg_sdma_mi300, "sdma/mi300" },
        { &wg_sdma_gfx10, "sdma/gfx10" },       { &wg_sdma_gfx10_3, "sdma/gfx10_3" },
        { &wg_sdma_gfx11, "sdma/gfx11" },       { &wg_sdma_gfx12, "sdma/gfx12" },
    };
    const char *name = "a new layout";

    for (size_t i = 0; i < WG_ARRAY_LEN(known); i++)
        if (known[i].layout == layout)
            name = known[i].name;
    choose_chip(name);
}

static void expect_in_slot(const char *name, unsigned offset, unsigned position)
{
    expect(name, offset, fact("SDMA0_SLOT0_%s", name) - fact("SDMA0_SLOT0_RB_CNTL"));
    expect(name, position, fact("SDMA0_SLOT0_%s@dump", name));
}

static void expect_sdma_offsets(const struct wg_sdma_layout *layout)
{
    static const char *const narrow[] = { "RB_RPTR", "RB_WPTR" };
    static const char *const wide[] = { "RB_RPTR", "RB_RPTR_HI", "RB_WPTR", "RB_WPTR_HI" };

    for (unsigned engine = 0; engine < WG_MAX(layout->engine_count, 1U); engine++) {
        uint64_t first = layout->engines[engine] + layout->first_slot;

        expect("a first slot", first, fact("SDMA%u_SLOT0_RB_CNTL", engine));
        expect("a second slot", first + layout->stride, fact("SDMA%u_SLOT1_RB_CNTL", engine));
    }

    expect("whether pointers wrap", layout->pointers_wrap, fact("SDMA0_SLOT0_RB_RPTR_HI") == 0);
    for (unsigned i = 0; i < wg_sdma_pointer_dwords(layout); i++)
        expect_in_slot((layout->pointers_wrap ? narrow : wide)[i], WG_SDMA_POINTERS + i,
                       WG_SDMA_POINTERS + i);

    expect_in_slot("RB_CNTL", WG_SDMA_CONTROL, WG_SDMA_CONTROL);
    expect_in_slot("DOORBELL", layout->doorbell.offset, layout->doorbell.position);
    expect_in_slot(fact("SDMA0_SLOT0_DOORBELL_OFFSET") ? "DOORBELL_OFFSET" : "DOORBELL",
                   layout->doorbell_offset.offset, layout->doorbell_offset.position);
    expect_fact("@dump", layout->dump_size);
}

static void expect_sdma_masks(const struct wg_sdma_layout *layout)
{
    uint64_t own_register = fact("SDMA0_SLOT0_DOORBELL_OFFSET.OFFSET");
    uint32_t enable = (uint32_t)fact("SDMA0_SLOT0_DOORBELL.ENABLE");

    expect_fact("SDMA0_SLOT0_RB_CNTL.RB_ENABLE", 1);
    expect_fact("SDMA0_SLOT0_RB_CNTL.RB_SIZE", layout->size_mask);
    expect("the largest doorbell", wg_sdma_doorbell(layout, UINT32_MAX),
           own_register ? own_register >> 2 : fact("SDMA0_SLOT0_DOORBELL.OFFSET"));
    assert_true(wg_sdma_doorbell_is_enabled(enable));
    assert_false(wg_sdma_doorbell_is_enabled(~enable));
}

static void test_sdma_offsets_dump_positions_and_masks(void **state)
{
    (void)state;
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        if (!row->sdma)
            continue;
        choose_sdma_chip(row->sdma);
        expect_sdma_offsets(row->sdma);
        expect_sdma_masks(row->sdma);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_compute_offsets_and_dump_positions),
        cmocka_unit_test(test_compute_masks),
        cmocka_unit_test(test_sdma_offsets_dump_positions_and_masks),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    wg_buffer_free(&table);
    return failures;
}
