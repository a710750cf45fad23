/* The AQL reader, on a simulated job whose memory and maps the input forges. */
#include <string.h>

#include "hw/aql/aql.h"
#include "hw/aql/reader.h"
#include "tests/fuzz/fuzz.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define PID 100
#define DIRECTORY "proc/100"

/* The input is a list of these. Counting reads, and not naming addresses, lets every mutation hit
 * something that the reader looks at. */
struct forgery {
    uint8_t read;   /* the number of a read of mem */
    uint8_t length; /* of `bytes`; with the top bit set, they are added to a word instead */
    uint16_t offset;
    uint8_t bytes[8];
};

struct forger {
    struct wg_io_wrapper wrapper;
    struct wg_span input;
    int mem;
    unsigned reads;
};

static int forger_open(struct wg_io *io, const char *path)
{
    struct forger *forger = (struct forger *)io;
    int handle = forger->wrapper.inner->ops->open(forger->wrapper.inner, path);

    if (strcmp(path, DIRECTORY "/mem") == 0)
        forger->mem = handle;
    return handle;
}

static void forge(const struct forgery *forgery, uint8_t *bytes, size_t size)
{
    size_t offset = forgery->offset % size;
    uint64_t word, addend;

    if (forgery->length < 0x80) {
        memcpy(bytes + offset, forgery->bytes, WG_MIN(forgery->length % 9U, size - offset));
    } else if (offset / 8 * 8 + 8 <= size) {
        memcpy(&word, bytes + offset / 8 * 8, 8);
        memcpy(&addend, forgery->bytes, 8);
        word += addend;
        memcpy(bytes + offset / 8 * 8, &word, 8);
    }
}

static ssize_t forger_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct forger *forger = (struct forger *)io;
    ssize_t count =
        forger->wrapper.inner->ops->pread(forger->wrapper.inner, handle, ret, size, offset);
    struct forgery forgery;

    if (handle != forger->mem || count <= 0)
        return count;

    /* A mangled name costs a fork, so those have a parser of their own. */
    if (count > 2 && memcmp(ret, "_Z", 2) == 0)
        *(char *)ret = 'x';
    for (size_t at = 0; at + sizeof(forgery) <= forger->input.size; at += sizeof(forgery)) {
        memcpy(&forgery, forger->input.data + at, sizeof(forgery));
        if (forgery.read == (uint8_t)forger->reads)
            forge(&forgery, ret, (size_t)count);
    }
    forger->reads++;
    return count;
}

static void require_clean(const struct wg_aql_name *name)
{
    struct wg_aql_name cleaned = *name;

    wg_text_clean_line(cleaned.text);
    WG_FUZZ_REQUIRE(strcmp(cleaned.text, name->text) == 0);
}

static void look_at_queue(struct wg_aql *aql, const struct wg_aql_queue *queue)
{
    const struct wg_aql_queue *other;
    struct wg_aql_head head;
    struct wg_aql_name name;

    WG_FUZZ_REQUIRE(queue->read_index <= queue->write_index);
    if (wg_aql_read_head(aql, queue, &head) < 0)
        return;
    WG_FUZZ_REQUIRE(head.packets <= queue->write_index - queue->read_index);
    if (head.signal)
        wg_aql_find_completer(aql, head.signal, &other);
    if (wg_aql_name_kernel(aql, head.kernel, &name) == 0)
        require_clean(&name);
}

static void look(struct wg_io *io, bool mes)
{
    struct wg_aql_node node = { .queues = 2, .mes = mes };
    const struct wg_aql_queue *queues;
    struct wg_aql *aql;
    uint64_t gpu_id = 0;
    char text[16];

    if (wg_read_bare_text(io, "sys/class/kfd/kfd/proc/100/queues/0", "gpuid", text, 16) == 0)
        wg_parse_u64(wg_span_of(text), &gpu_id);
    node.gpu_id = (uint32_t)gpu_id;
    if (wg_aql_open(io, PID, WG_SECOND, &aql) < 0)
        return;

    for (int round = 0; round < 2; round++) {
        wg_aql_search(aql, &node, 1);
        wg_aql_update(aql);
        for (size_t i = 0, count = wg_aql_queues(aql, &queues); i < count; i++)
            look_at_queue(aql, &queues[i]);
    }
    wg_aql_free(aql);
}

static struct wg_sim *simulate(enum wg_sim_chip chip)
{
    static const struct wg_sim_process job[] = {
        { .pid = PID, .work = { { WG_SIM_COMPUTE, .queues = 2, .backlog_packets = 3 } } },
    };

    return wg_fuzz_simulate(
        &(struct wg_sim_scenario){ .gpus = { { chip } }, WG_SIM_PROCESSES(job) });
}

static void run_forged(struct wg_span input, enum wg_sim_chip chip)
{
    static struct wg_sim *sims[WG_SIM_CHIP_COUNT];
    struct wg_sim *sim = sims[chip] = sims[chip] ? sims[chip] : simulate(chip);
    struct forger forger = { .input = input, .mem = -1 };

    wg_io_wrapper_init(&forger.wrapper, wg_sim_io(sim));
    forger.wrapper.ops.open = forger_open;
    forger.wrapper.ops.pread = forger_pread;
    look(&forger.wrapper.io, chip == WG_SIM_NAVI31);

    /* Under MES a job can name its own VRAM in a signal, as docs/safety.md says. */
    WG_FUZZ_REQUIRE(chip == WG_SIM_NAVI31 || wg_sim_vram_reads(sim) == 0);
    WG_FUZZ_REQUIRE(wg_sim_open_handles(sim) == 0);
}

static void run_instinct(struct wg_span input)
{
    run_forged(input, WG_SIM_MI300X);
}

static void run_radeon(struct wg_span input)
{
    run_forged(input, WG_SIM_NAVI31);
}

static void run_maps(struct wg_span input)
{
    static struct wg_sim *sim;

    sim = sim ? sim : simulate(WG_SIM_MI300X);
    struct wg_io *io = wg_fuzz_overlay(input, wg_sim_io(sim));
    look(io, false);
    wg_io_free(io);
    WG_FUZZ_REQUIRE(wg_sim_vram_reads(sim) == 0);
}

static void run_symbol(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *symbol = wg_fuzz_string(input);
    struct wg_aql_name name;

    wg_aql_demangle(symbol, &name);
    require_clean(&name);
}

static void seed_each_read(void)
{
    for (unsigned read = 0; read < 64; read++) {
        const struct forgery forgery = { (uint8_t)read, 1, 0, { 3 } };

        wg_fuzz_add_seed((struct wg_span){ (const char *)&forgery, sizeof(forgery) });
    }
}

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "instinct", run_instinct, .make_seeds = seed_each_read },
    { "radeon", run_radeon, .make_seeds = seed_each_read },
    { "maps",
      run_maps,
      { WG_FUZZ_FILE("/maps", "7e0000000000-7e0000002000 rw-s c8d1800000000000 00:06 1 /dev/kfd\n"
                              "7e5000000000-7e5000001000 rw-p 00000000 00:00 0\n"
                              "7e7000000000-7e7000001000 r-xp 0 0:0 0 /libhsa-runtime64.so\n"
                              "7e7000001000-7e7000002000 rw-p 1 0:0 0 /libhsa-runtime64.so\n"
                              "7e7000002000-7e7000003000 rw-p 0 0:0 0\n") } },
    { "symbol", run_symbol, { "_ZN4demo10all_reduceIfLi8EEEvPViPT_", "plain\033[2J" } },
    { 0 },
};
