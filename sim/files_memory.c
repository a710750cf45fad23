/* A process's maps, pagemap and mem: what AMD's runtime keeps there of queues and code objects. */
#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "sim/tree.h"

#define PAGE UINT64_C(4096)

/* The regions of the address space, in rising order. Each has room for one stride an item. */
#define REGION(number) (UINT64_C(0x7e0000000000) + ((uint64_t)(number) << 36))
#define DOORBELLS REGION(0)
#define RINGS REGION(1)
#define SIGNALS REGION(2)
#define CODE_COPY REGION(3)
#define HEAP REGION(4)
#define QUEUES REGION(5)
#define MANAGED REGION(6) /* a page that has moved to VRAM */
#define RUNTIME REGION(7)
#define CODE_IN_VRAM REGION(8)

#define DOORBELL_STRIDE (4 * PAGE)
#define RING_STRIDE (UINT64_C(1) << 25)
#define QUEUE_STRIDE (2 * PAGE)
#define SIGNAL_BLOCK_BYTES (UINT64_C(2) << 20)
#define SIGNAL_BYTES 128
#define FIRST_KERNEL 0x800

static const char *const kernels[] = {
    "_Z21ncclDevKernel_GenericP11ncclDevCommmP8ncclWork.kd", /* every stall is in this one */
    "_Z11gemm_kernelIfLi128EEvPKT_S2_PS0_.kd",
    "_Z14softmax_kernelPfi.kd",
};

enum residence {
    UNMAPPED,
    IN_RAM,
    PINNED_BY_DRIVER,
    IN_VRAM,
};

struct page {
    uint64_t words[PAGE / 8];
};

static const struct wg_sim_queue *aql_queue(const struct wg_sim_place *place, uint64_t position)
{
    if (position >= place->task->queue_count)
        return NULL;

    const struct wg_sim_queue *queue = &place->task->queues[position];
    return queue->work->kind == WG_SIM_COMPUTE && !queue->work->pm4 &&
                   wg_sim_work_alive(place->sim, place->task, queue->work, place->now)
               ? queue
               : NULL;
}

static bool is_under_mes(const struct wg_sim_place *place, const struct wg_sim_queue *queue)
{
    return wg_sim_policy(place->sim, &place->sim->devices[queue->work->gpu]) == WG_SIM_MES;
}

static uint64_t doorbells_of(const struct wg_sim_task *task, const struct wg_sim_work *work)
{
    return DOORBELLS + (uint64_t)(work - task->plan.work) * DOORBELL_STRIDE;
}

/* The runtime hands signals out from the end of their block. */
static uint64_t signal_of(uint64_t position)
{
    return SIGNALS + SIGNAL_BLOCK_BYTES - (position + 1) * SIGNAL_BYTES;
}

static void print_mapping(struct wg_buffer *ret, uint64_t start, uint64_t bytes, const char *access,
                          uint64_t offset, const char *path)
{
    wg_buffer_printf(ret, "%" PRIx64 "-%" PRIx64 " %s %08" PRIx64 " 00:00 0 %s\n", start,
                     start + bytes, access, offset, path);
}

int wg_sim_read_maps(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const char *runtime = "/opt/rocm/lib/libhsa-runtime64.so.1";
    const struct wg_sim_task *task = place->task;
    const struct wg_sim_queue *queue;

    for (const struct wg_sim_work *work = task->plan.work;
         work < task->plan.work + task->work_count; work++) {
        if (work->kind != WG_SIM_COMPUTE || !wg_sim_work_alive(place->sim, task, work, place->now))
            continue;

        uint64_t gpu_id =
            wg_sim_device_gpu_id(&place->sim->devices[work->gpu], work->partition, place->now);
        print_mapping(ret, doorbells_of(task, work), 2 * PAGE, "rw-s",
                      UINT64_C(3) << 62 | gpu_id << 46, "/dev/kfd");
    }
    for (size_t i = 0; i < task->queue_count; i++) {
        if ((queue = aql_queue(place, i)))
            print_mapping(ret, RINGS + i * RING_STRIDE, WG_MAX(queue->work->ring_bytes, PAGE),
                          "rw-p", 0, "");
    }
    print_mapping(ret, SIGNALS, SIGNAL_BLOCK_BYTES, "rw-p", 0, "");
    print_mapping(ret, CODE_COPY, PAGE, "rw-p", 0, "");
    print_mapping(ret, HEAP, PAGE, "rw-p", 0, "[heap]");
    for (size_t i = 0; i < task->queue_count; i++) {
        if ((queue = aql_queue(place, i)))
            print_mapping(ret, QUEUES + i * QUEUE_STRIDE, PAGE,
                          is_under_mes(place, queue) ? "rw-s" : "rw-p", 0,
                          is_under_mes(place, queue) ? "/dev/dri/renderD128" : "");
    }
    print_mapping(ret, MANAGED, PAGE, "rw-p", 0, "");
    print_mapping(ret, RUNTIME, PAGE, "r-xp", 0, runtime);
    print_mapping(ret, RUNTIME + PAGE, PAGE, "rw-p", PAGE, runtime);
    print_mapping(ret, CODE_IN_VRAM, PAGE, "rw-s", 0, "/dev/dri/renderD128");
    return 0;
}

static void write_elf(struct page *page, const char *const *names, size_t count, uint64_t value)
{
    struct image {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        Elf64_Dyn dynamic[3];
        Elf64_Sym symbols[4];
        char strings[256];
    } image = {
        .header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                    .e_phoff = offsetof(struct image, segment),
                    .e_phnum = 1 },
        .segment = { .p_type = PT_DYNAMIC,
                     .p_vaddr = offsetof(struct image, dynamic),
                     .p_filesz = sizeof(image.dynamic) },
        .dynamic = { { DT_SYMTAB, { offsetof(struct image, symbols) } },
                     { DT_STRTAB, { offsetof(struct image, strings) } } },
    };

    for (size_t i = 0, at = 1; i < count; at += strlen(names[i++]) + 1) {
        image.symbols[i + 1] = (Elf64_Sym){ .st_name = (uint32_t)at,
                                            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                            .st_shndx = 1,
                                            .st_value = value + 64 * i };
        memcpy(image.strings + at, names[i], strlen(names[i]));
    }
    memcpy(page, &image, sizeof(image));
}

/* One loaded code object: a vector of one segment, the link_map, the segment, and its memory. */
static void write_heap(struct page *page)
{
    static const uint64_t words[] = {
        [0] = HEAP + 8 * 8,       [1] = HEAP + 9 * 8,  [3] = CODE_IN_VRAM, [8] = HEAP + 10 * 8,
        [10 + 5] = HEAP + 20 * 8, [22] = CODE_IN_VRAM, [23] = CODE_COPY,   [24] = PAGE,
    };

    memcpy(page, words, sizeof(words));
}

static void write_queue(const struct wg_sim_place *place, uint64_t position, struct page *page)
{
    const struct wg_sim_queue *queue = aql_queue(place, position);
    uint64_t made = wg_sim_span_begun(&queue->work->life, wg_sim_task_age(place->task, place->now));
    uint64_t consumed = wg_sim_queue_consumed(queue, place->now);

    page->words[0x08 / 8] = RINGS + position * RING_STRIDE;
    page->words[0x10 / 8] = signal_of(position);
    page->words[0x18 / 8] = queue->work->ring_bytes / WG_SIM_PACKET_BYTES;
    page->words[0x20 / 8] = (made - 1) * place->task->queue_count + position;
    page->words[0x38 / 8] = consumed + wg_sim_queue_backlog(queue, place->now);
    page->words[0x80 / 8] = consumed;
    page->words[0x88 / 8] = 0x80;
}

static void write_packets(const struct wg_sim_place *place, const struct wg_sim_queue *queue,
                          uint64_t first_slot, struct page *page)
{
    bool stalled =
        wg_sim_span_active(&queue->work->stall, wg_sim_task_age(place->task, place->now));
    uint64_t slots = queue->work->ring_bytes / WG_SIM_PACKET_BYTES;
    uint64_t consumed = wg_sim_queue_consumed(queue, place->now);
    uint64_t backlog = wg_sim_queue_backlog(queue, place->now);

    for (uint64_t i = 0; i < PAGE / WG_SIM_PACKET_BYTES; i++) {
        uint64_t ahead = (first_slot + i - consumed) & (slots - 1), *packet = &page->words[i * 8];
        uint64_t kernel = stalled && ahead == 0 ? 0 : wg_mix(consumed + ahead) % 4 > 0 ? 1 : 2;

        packet[0] = (ahead < backlog ? 0x0b02 : 0x0001) | UINT64_C(0x00010100) << 32;
        packet[1] = 1 | UINT64_C(64 * 256) << 32;
        packet[2] = 1 | UINT64_C(1) << 32;
        packet[4] = CODE_IN_VRAM + FIRST_KERNEL + 64 * kernel;
    }
}

static void write_signals(const struct wg_sim_place *place, uint64_t address, struct page *page)
{
    for (uint64_t at = 0; at < PAGE; at += SIGNAL_BYTES) {
        uint64_t position = (signal_of(0) - address - at) / SIGNAL_BYTES;
        const struct wg_sim_queue *queue = aql_queue(place, position);
        uint64_t *signal = &page->words[at / 8];

        if (position < place->task->queue_count)
            signal[10] = UINT64_C(0x71fcca6a3d5d5276);
        if (queue) {
            signal[0] = UINT64_MAX;
            signal[1] = doorbells_of(place->task, queue->work) + 8 * queue->id;
            signal[6] = QUEUES + position * QUEUE_STRIDE;
        }
    }
}

static enum residence find_page(const struct wg_sim_place *place, uint64_t address)
{
    const struct wg_sim_queue *queue;

    if (address == MANAGED || address == CODE_IN_VRAM)
        return IN_VRAM;
    if (address == CODE_COPY || address == HEAP || address - RUNTIME < 2 * PAGE ||
        address - SIGNALS < SIGNAL_BLOCK_BYTES)
        return IN_RAM;
    if ((queue = aql_queue(place, (address - RINGS) / RING_STRIDE)))
        return address % RING_STRIDE < queue->work->ring_bytes ? IN_RAM : UNMAPPED;
    if (address % QUEUE_STRIDE == 0 &&
        (queue = aql_queue(place, (address - QUEUES) / QUEUE_STRIDE)))
        return is_under_mes(place, queue) ? PINNED_BY_DRIVER : IN_RAM;
    return UNMAPPED;
}

static void write_page(const struct wg_sim_place *place, uint64_t address, struct page *page)
{
    const uint64_t r_debug[] = { 10, HEAP + 3 * 8, RUNTIME + 0x800 };
    const struct wg_sim_queue *queue = aql_queue(place, (address - RINGS) / RING_STRIDE);

    memset(page, 0, sizeof(*page));
    if (address == RUNTIME)
        write_elf(page, (const char *[]){ "_amdgpu_r_debug" }, 1, PAGE);
    else if (address == RUNTIME + PAGE)
        memcpy(page, r_debug, sizeof(r_debug));
    else if (address == CODE_COPY)
        write_elf(page, kernels, WG_ARRAY_LEN(kernels), FIRST_KERNEL);
    else if (address == HEAP)
        write_heap(page);
    else if (address - SIGNALS < SIGNAL_BLOCK_BYTES)
        write_signals(place, address, page);
    else if (queue)
        write_packets(place, queue, address % RING_STRIDE / WG_SIM_PACKET_BYTES, page);
    else if (address >= QUEUES && address < MANAGED)
        write_queue(place, (address - QUEUES) / QUEUE_STRIDE, page);
}

static ssize_t read_mem(const struct wg_sim_place *place, struct wg_sim_selection *selection,
                        void *ret, size_t size, uint64_t offset)
{
    size_t done = 0;

    (void)selection;
    while (done < size) {
        uint64_t within = (offset + done) % PAGE, address = offset + done - within;
        enum residence residence = find_page(place, address);
        size_t step = WG_MIN(size - done, PAGE - within);
        struct page page;

        if (residence == UNMAPPED)
            break;
        if (residence == IN_VRAM)
            atomic_fetch_add(&place->sim->vram_reads, 1);
        write_page(place, address, &page);
        memcpy((char *)ret + done, (const char *)&page + within, step);
        done += step;
    }
    return done > 0 ? (ssize_t)done : -EIO;
}

static ssize_t read_pagemap(const struct wg_sim_place *place, struct wg_sim_selection *selection,
                            void *ret, size_t size, uint64_t offset)
{
    (void)selection;
    if (size % 8 != 0 || offset % 8 != 0)
        return -EINVAL;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t entry = (uint64_t)(find_page(place, (offset + at) / 8 * PAGE) == IN_RAM) << 63;

        memcpy((char *)ret + at, &entry, sizeof(entry));
    }
    return (ssize_t)size;
}

unsigned wg_sim_vram_reads(const struct wg_sim *sim)
{
    return atomic_load(&sim->vram_reads);
}

const struct wg_sim_special wg_sim_mem_file = { .pread = read_mem };
const struct wg_sim_special wg_sim_pagemap_file = { .pread = read_pagemap };
