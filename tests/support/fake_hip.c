#include "tests/support/fake_hip.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL
#define ARENA_BYTES (8UL << 30)
#define HEAP_BYTES (16UL << 20)
#define RUNTIME_BYTES (3 * PAGE)
#define R_DEBUG_OFFSET (2 * PAGE + 64)
#define FIRST_SYMBOL_VALUE 0x400
#define PACKET_BYTES 64

static struct {
    uint8_t *arena, *next, *heap, *doorbells;
    uint64_t *r_debug, *last_link;
    uint64_t queues, bias;
} job;

static void *map_at(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    void *mapped = mmap(address, bytes, protection, flags | MAP_NORESERVE, fd, offset);

    if (mapped == MAP_FAILED)
        err(1, "mmap");
    return mapped;
}

/* Like the kernel, it places mappings downwards. */
static void *reserve(size_t bytes)
{
    job.next -= (bytes + PAGE - 1) / PAGE * PAGE + PAGE;
    return job.next;
}

void *wg_hip_map(size_t bytes)
{
    return map_at(reserve(bytes), bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static uint64_t *allocate(size_t words)
{
    job.heap += words * sizeof(uint64_t);
    return memset(job.heap - words * sizeof(uint64_t), 0, words * sizeof(uint64_t));
}

static void write_elf(uint8_t *image, const char *const *symbols, size_t count, uint64_t value)
{
    const size_t dynamic = 0x100, table = 0x200, strings = table + (count + 1) * sizeof(Elf64_Sym);
    const Elf64_Ehdr header = {
        .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(header),
        .e_shoff = 1UL << 40,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shnum = 12,
    };
    const Elf64_Dyn entries[] = { { DT_SYMTAB, { table } }, { DT_STRTAB, { strings } }, { 0 } };
    const Elf64_Phdr segment = { .p_type = PT_DYNAMIC,
                                 .p_vaddr = dynamic,
                                 .p_filesz = sizeof(entries) };
    size_t name = 1;

    memcpy(image, &header, sizeof(header));
    memcpy(image + sizeof(header), &segment, sizeof(segment));
    memcpy(image + dynamic, entries, sizeof(entries));
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym symbol = { .st_name = name,
                                   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                   .st_shndx = 1,
                                   .st_value = value + 64 * i };

        memcpy(image + table + (i + 1) * sizeof(symbol), &symbol, sizeof(symbol));
        memcpy(image + strings + name, symbols[i], strlen(symbols[i]) + 1);
        name += strlen(symbols[i]) + 1;
    }
}

static uint8_t *map_runtime(void)
{
    char path[] = "/tmp/libhsa-runtime64.XXXXXX";
    uint8_t content[RUNTIME_BYTES] = { 0 }, *library = reserve(RUNTIME_BYTES);
    int fd = mkstemp(path);

    write_elf(content, (const char *[]){ "_amdgpu_r_debug" }, 1, R_DEBUG_OFFSET);
    if (fd < 0 || unlink(path) < 0 || write(fd, content, sizeof(content)) != sizeof(content))
        err(1, "%s", path);
    map_at(library, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, fd, 0);
    map_at(library + 2 * PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, 2 * PAGE);
    close(fd);

    job.r_debug = (uint64_t *)(library + R_DEBUG_OFFSET);
    job.r_debug[0] = 10;
    job.r_debug[2] = (uintptr_t)library + PAGE;
    return library;
}

void wg_hip_choose_gpu(uint32_t gpu_id)
{
    int zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);

    map_at(job.doorbells, 4 * PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, zero,
           (off_t)(3UL << 62 | (uint64_t)gpu_id << 46));
    close(zero);
}

void *wg_hip_start(void)
{
    uint8_t *arena = map_at(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    job = (__typeof__(job)){ .arena = arena, .next = arena + ARENA_BYTES, .bias = 1UL << 40 };
    job.heap = wg_hip_map(HEAP_BYTES);
    job.doorbells = reserve(4 * PAGE);
    wg_hip_choose_gpu(WG_HIP_GPU_ID);
    return map_runtime();
}

void wg_hip_end(void)
{
    munmap(job.arena, ARENA_BYTES);
}

int64_t *wg_hip_add_signal(int64_t value)
{
    int64_t *signal = (int64_t *)allocate(16);

    signal[0] = 1;
    signal[1] = value;
    return signal;
}

struct wg_hip_queue wg_hip_add_queue(uint32_t packets)
{
    struct wg_hip_queue queue = { wg_hip_map(PAGE),
                                  wg_hip_map(WG_MAX(packets * PACKET_BYTES, 2 * PAGE)), packets };
    int64_t *doorbell = wg_hip_add_signal((int64_t)(uintptr_t)(job.doorbells + 8 * job.queues));

    doorbell[0] = -1;
    doorbell[6] = (int64_t)(uintptr_t)queue.words;
    for (size_t i = 0; i < packets; i++)
        queue.ring[i * PACKET_BYTES] = 1;
    queue.words[0x08 / 8] = (uintptr_t)queue.ring;
    queue.words[0x10 / 8] = (uintptr_t)doorbell;
    queue.words[0x18 / 8] = packets;
    queue.words[0x20 / 8] = job.queues++;
    queue.words[0x88 / 8] = 0x80;
    return queue;
}

struct wg_hip_object wg_hip_load(const char *const *symbols, size_t count, uint64_t bytes)
{
    uint64_t *loaded = allocate(8), *segments = allocate(1), *segment = allocate(8);
    size_t least = 2 * PAGE;

    for (size_t i = 0; i < count; i++)
        least += 64 + sizeof(Elf64_Sym) + strlen(symbols[i]) + 1;
    bytes = WG_MAX(bytes, least);

    struct wg_hip_object object = { loaded + 3, allocate(5) + 2, wg_hip_map(bytes), job.bias };
    job.bias += (bytes / PAGE + 2) * PAGE;
    memset(object.copy, 0, least);
    wg_hip_replace(&object, symbols, count);

    object.memory[0] = object.link[0] = object.bias;
    object.memory[1] = (uintptr_t)object.copy;
    object.memory[2] = bytes;
    segment[5] = (uintptr_t)(object.memory - 2);
    segments[0] = (uintptr_t)segment;
    loaded[0] = (uintptr_t)segments;
    loaded[1] = loaded[2] = (uintptr_t)(segments + 1);

    *(job.last_link ? &job.last_link[3] : &job.r_debug[1]) = (uintptr_t)object.link;
    job.last_link = object.link;
    return object;
}

void wg_hip_replace(const struct wg_hip_object *object, const char *const *symbols, size_t count)
{
    memset(object->copy, 0, PAGE);
    write_elf(object->copy, symbols, count, FIRST_SYMBOL_VALUE);
}

uint64_t wg_hip_kernel(const struct wg_hip_object *object, size_t position)
{
    return object->bias + FIRST_SYMBOL_VALUE + 64 * position;
}

static uint8_t *append(struct wg_hip_queue *queue, const uint64_t words[8])
{
    uint8_t *slot = queue->ring + WG_HIP_WRITE_INDEX(*queue) % queue->packets * PACKET_BYTES;

    memcpy(slot, words, PACKET_BYTES);
    __atomic_fetch_add(&WG_HIP_WRITE_INDEX(*queue), 1, __ATOMIC_RELEASE);
    return slot;
}

uint8_t *wg_hip_dispatch(struct wg_hip_queue *queue, uint64_t kernel, uint32_t workgroups,
                         int64_t *completion)
{
    return append(queue,
                  (uint64_t[8]){ 0x0b02 | 256UL << 32 | 1UL << 48, 1 | 256UL * workgroups << 32,
                                 1 | 1UL << 32, 0, kernel, 8, 0, (uintptr_t)completion });
}

uint8_t *wg_hip_barrier(struct wg_hip_queue *queue, int64_t *dependency, int64_t *completion)
{
    return append(queue,
                  (uint64_t[8]){ 0x1503, (uintptr_t)dependency, [7] = (uintptr_t)completion });
}

void wg_hip_finish_packet(struct wg_hip_queue *queue)
{
    uint8_t *slot = queue->ring + WG_HIP_READ_INDEX(*queue) % queue->packets * PACKET_BYTES;
    int64_t *completion;

    memcpy(&completion, slot + 56, sizeof(completion));
    if (completion)
        completion[1]--;
    slot[0] = 1;
    __atomic_fetch_add(&WG_HIP_READ_INDEX(*queue), 1, __ATOMIC_RELEASE);
}
