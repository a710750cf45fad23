#include "tests/support/solo.h"

#include <math.h>
#include <string.h>

#include "collectors/admit.h"
#include "wavegauge/text.h"

static void wake_nobody(struct wg_context *context, enum wg_thread_kind thread)
{
    (void)context;
    (void)thread;
}

struct wg_solo *wg_solo_new(const struct wg_task *task, struct wg_io *io)
{
    struct wg_solo *solo = calloc(1, sizeof(*solo));
    if (!solo || !(solo->state = calloc(1, task->state_size)))
        abort();

    solo->task = task;
    solo->config = wg_config_default();
    solo->view.valid_until_ns = solo->view.scanned_ns = UINT64_MAX;
    solo->view.gpus = solo->gpus;
    solo->view.kfd_contexts = solo->kfd_contexts;
    solo->context = (struct wg_context){
        .io = io,
        .config = &solo->config,
        .view = &solo->view,
        .questions = &solo->questions,
        .wake = wake_nobody,
        .gpu = task->thread == WG_THREAD_GPU ? &solo->gpus[0] : NULL,
        .access = task->thread == WG_THREAD_GPU ? &solo->access : NULL,
    };
    return solo;
}

void wg_solo_free(struct wg_solo *solo)
{
    if (!solo)
        return;
    if (solo->task->release)
        solo->task->release(solo->context.io, solo->state);
    wg_gpu_access_release(solo->context.io, &solo->access);
    wg_run_free(&solo->context.run);
    free(solo->records);
    free(solo->state);
    free(solo);
}

struct wg_view_gpu *wg_solo_add_gpu(struct wg_solo *solo, enum wg_vendor vendor, const char *pci)
{
    assert_true(solo->view.gpu_count < WG_SOLO_MOST_GPUS);
    struct wg_view_gpu *gpu = &solo->gpus[solo->view.gpu_count];

    gpu->index = (uint8_t)solo->view.gpu_count++;
    gpu->present = true;
    gpu->kfd_contexts = &solo->kfd_contexts[solo->view.kfd_context_count];
    gpu->device.vendor = vendor;
    wg_text_copy(gpu->device.pci, sizeof(gpu->device.pci), pci);
    wg_text_format(gpu->device.directory, sizeof(gpu->device.directory), "sys/bus/pci/devices/%s",
                   pci);
    return gpu;
}

void wg_solo_add_kfd_context(struct wg_solo *solo, uint32_t pid, uint32_t uid, uint8_t partition)
{
    assert_true(solo->view.kfd_context_count < WG_SOLO_MOST_KFD_CONTEXTS);
    struct wg_view_gpu *gpu = &solo->gpus[solo->view.gpu_count - 1];

    gpu->kfd_context_count++;
    solo->kfd_contexts[solo->view.kfd_context_count++] = (struct wg_view_context){
        .pid = pid, .uid = uid, .gpu = gpu->index, .partition = partition
    };
}

void wg_solo_run(struct wg_solo *solo)
{
    struct wg_context *context = &solo->context;
    struct wg_run_header header = {
        .collector = solo->task->collector,
        .gpu = context->gpu ? context->gpu->index : WG_NO_GPU,
    };
    struct wg_run_reader reader;

    wg_run_begin(&context->run, &header);
    solo->task->collect(context, solo->state);
    solo->cause = context->run.header.cause;
    wg_text_copy(solo->detail, sizeof(solo->detail), context->run.detail.text);

    assert_int_equal(wg_run_open(wg_run_finish(&context->run), &reader), 0);
    solo->count = 0;
    for (struct wg_record record; wg_run_next(&reader, &record);) {
        assert_int_equal(
            wg_reserve(&solo->records, &solo->capacity, solo->count + 1, sizeof(record)), 0);
        solo->records[solo->count++] = record;
    }
}

size_t wg_solo_count(const struct wg_solo *solo, enum wg_record_type type)
{
    size_t count = 0;

    for (size_t i = 0; i < solo->count; i++)
        count += solo->records[i].type == type;
    return count;
}

const struct wg_record *wg_solo_record(const struct wg_solo *solo, enum wg_record_type type,
                                       size_t index)
{
    for (size_t i = 0, seen = 0; i < solo->count; i++) {
        if (solo->records[i].type == type && seen++ == index)
            return &solo->records[i];
    }
    fail_msg("the run has no record %zu of type %d", index, type);
    abort();
}

double wg_solo_reading(const struct wg_solo *solo, enum wg_reading reading, const char *first,
                       const char *second)
{
    for (size_t i = 0; i < solo->count; i++) {
        const struct wg_record_reading *found = &solo->records[i].reading;
        const char *labels[2];

        if (solo->records[i].type != WG_RECORD_READING || found->reading != reading)
            continue;
        wg_strings_unpack(found->labels, sizeof(found->labels), labels, WG_ARRAY_LEN(labels));
        if ((!first || !strcmp(labels[0], first)) && (!second || !strcmp(labels[1], second)))
            return found->value;
    }
    return NAN;
}
