/* libFuzzer's entry points. With WG_FUZZ_SEEDS set to a directory, a fuzzer writes its seeds there
 * and exits. */
#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t parser_count;

static struct {
    const char *directory;
    size_t parser;
    size_t count;
} seeding;

void wg_fuzz_fail(const char *condition)
{
    (void)fprintf(stderr, "does not hold: %s\n", condition);
    abort();
}

void wg_fuzz_add_seed(struct wg_span seed)
{
    char path[PATH_MAX];

    wg_text_format(path, sizeof(path), "%s/%s-%zu", seeding.directory,
                   wg_fuzz_parsers[seeding.parser].name, seeding.count++);
    FILE *file = fopen(path, "we");
    WG_FUZZ_REQUIRE(file);
    WG_FUZZ_REQUIRE(fputc((int)seeding.parser, file) != EOF);
    WG_FUZZ_REQUIRE(seed.size == 0 || fwrite(seed.data, seed.size, 1, file) == 1);
    WG_FUZZ_REQUIRE(fclose(file) == 0);
}

static void add_simulated_seeds(const char *path)
{
    struct wg_buffer text = { 0 };

    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        struct wg_sim_scenario scenario = wg_fuzz_small_node(kernel);
        struct wg_io *io = wg_sim_io(wg_fuzz_simulate(&scenario));

        WG_FUZZ_REQUIRE(wg_read_all(io, path, NULL, SIZE_MAX / 2, &text) == 0);
        wg_fuzz_add_seed(wg_buffer_span(&text));
        wg_io_free(io);
    }
    wg_buffer_free(&text);
}

static void write_seeds(const struct wg_fuzz_parser *parser)
{
    seeding.count = 0;
    for (size_t i = 0; i < WG_ARRAY_LEN(parser->texts) && parser->texts[i]; i++)
        wg_fuzz_add_seed(wg_span_of(parser->texts[i]));
    if (parser->simulated)
        add_simulated_seeds(parser->simulated);
    if (parser->make_seeds)
        parser->make_seeds();

    if (seeding.count == 0) {
        (void)fprintf(stderr, "%s has no seed\n", parser->name);
        exit(EXIT_FAILURE);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    while (wg_fuzz_parsers[parser_count].name)
        parser_count++;

    seeding.directory = getenv("WG_FUZZ_SEEDS");
    if (!seeding.directory)
        return 0;

    for (seeding.parser = 0; seeding.parser < parser_count; seeding.parser++)
        write_seeds(&wg_fuzz_parsers[seeding.parser]);
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        wg_fuzz_parsers[data[0] % parser_count].run(
            (struct wg_span){ (const char *)data + 1, size - 1 });
    return 0;
}

struct wg_span wg_fuzz_take(struct wg_span *rest)
{
    struct wg_span piece = *rest;

    if (wg_span_skip_past(rest, WG_FUZZ_NEXT))
        piece.size -= rest->size + strlen(WG_FUZZ_NEXT);
    else
        rest->size = 0;
    return piece;
}

char *wg_fuzz_string(struct wg_span span)
{
    char *text = strndup(span.data, span.size);

    WG_FUZZ_REQUIRE(text);
    return text;
}

struct wg_sim *wg_fuzz_simulate(const struct wg_sim_scenario *scenario)
{
    struct wg_sim *sim = NULL;

    WG_FUZZ_REQUIRE(wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim) == 0);
    return sim;
}

struct wg_sim_scenario wg_fuzz_small_node(enum wg_sim_kernel kernel)
{
    /* clang-format off */
    static const struct wg_sim_process processes[] = {
        { .pid = 100, .uid = 1000, .first_job = 7, .work = {
            { WG_SIM_COMPUTE, .queues = 2, .load = 0.2, .backlog_packets = 4,
              .packets_per_second = 100, .vram_bytes = WG_SIM_GIB },
            { WG_SIM_SDMA, .load = 0.2 } } },
        { .pid = 200, .uid = 1000, .cgroup = "/system.slice/video.service",
          .work = { { WG_SIM_VIDEO, .load = 0.1, .vram_bytes = WG_SIM_MIB } } },
        { .pid = 300, .uid = 1000, .first_job = 8,
          .work = { { WG_SIM_MEMORY, .gpu = 1, .vram_bytes = WG_SIM_GIB } } },
    };
    /* clang-format on */
    struct wg_sim_gpu newest = { WG_SIM_GC_9_4_4, .ptl = WG_SIM_PTL_ENABLED, .partitions = 2 };

    return (struct wg_sim_scenario){
        .kernel = kernel,
        .gpus = { kernel == WG_SIM_LINUX_7_3 ? newest : (struct wg_sim_gpu){ WG_SIM_MI210 },
                  { WG_SIM_GAUDI2 } },
        WG_SIM_PROCESSES(processes),
    };
}
