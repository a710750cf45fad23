/*
 * hsaclient: a client of AMD's own runtime. It prints its pid, then does a step for each line of
 * its input and answers "ok".
 *
 *   queues N    makes N more queues
 *   vram N      allocates N MiB
 *   barriers N  puts N barrier packets in each queue, and waits for them
 *   blocked N   puts N there that wait for "release"
 *   copy N      starts a copy of N MiB to the device, which waits for "release"
 *   release     lets all that go on, and waits for it
 */
#include <err.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_QUEUES 32
#define QUEUE_PACKETS 1024
#define PATIENCE_MS 30000

#define MUST(call)                                                                                 \
    do {                                                                                           \
        hsa_status_t status = (call);                                                              \
        if (status != HSA_STATUS_SUCCESS)                                                          \
            errx(1, "%s: status %#x", #call, status);                                              \
    } while (0)

struct device {
    hsa_agent_t agent;
    hsa_amd_memory_pool_t pool;
};

static struct device cpu, gpu;
static hsa_queue_t *queues[MAX_QUEUES];
static int queue_count;
static hsa_signal_t gate, unfinished;
static void *vram;

static hsa_status_t take_first_pool(hsa_amd_memory_pool_t pool, void *device)
{
    ((struct device *)device)->pool = pool;
    return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t take_agent(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;

    (void)unused;
    MUST(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));

    struct device *device = type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu;
    device->agent = agent;
    hsa_amd_agent_iterate_memory_pools(agent, take_first_pool, device);
    return HSA_STATUS_SUCCESS;
}

static void make_queues(long count)
{
    for (; count > 0 && queue_count < MAX_QUEUES; count--)
        MUST(hsa_queue_create(gpu.agent, QUEUE_PACKETS, HSA_QUEUE_TYPE_MULTI, NULL, NULL,
                              UINT32_MAX, UINT32_MAX, &queues[queue_count++]));
}

static void submit_barrier(hsa_queue_t *queue, hsa_signal_t dependency)
{
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    hsa_barrier_and_packet_t *packet =
        (hsa_barrier_and_packet_t *)queue->base_address + index % queue->size;

    hsa_signal_add_screlease(unfinished, 1);
    memset(packet->dep_signal, 0, sizeof(packet->dep_signal));
    packet->dep_signal[0] = dependency;
    packet->completion_signal = unfinished;
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
                     __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, (hsa_signal_value_t)index);
}

static void submit_barriers(long count, hsa_signal_t dependency)
{
    for (int queue = 0; queue < queue_count; queue++)
        for (long i = 0; i < count; i++)
            submit_barrier(queues[queue], dependency);
}

static void start_copy(size_t size)
{
    void *host;

    MUST(hsa_amd_memory_pool_allocate(cpu.pool, size, 0, &host));
    MUST(hsa_amd_agents_allow_access(1, &gpu.agent, NULL, host));
    hsa_signal_add_screlease(unfinished, 1);
    MUST(hsa_amd_memory_async_copy(vram, gpu.agent, host, cpu.agent, size, 1, &gate, unfinished));
}

/* The pretend chip raises no interrupt for a signal. */
static void wait_until_finished(void)
{
    for (int ms = 0; hsa_signal_load_scacquire(unfinished) != 0; ms += 20) {
        if (ms > PATIENCE_MS)
            errx(1, "its work does not finish");
        usleep(20000);
    }
}

static void do_step(const char *step, long number)
{
    if (strcmp(step, "queues") == 0) {
        make_queues(number);
    } else if (strcmp(step, "vram") == 0) {
        MUST(hsa_amd_memory_pool_allocate(gpu.pool, (size_t)number << 20, 0, &vram));
    } else if (strcmp(step, "barriers") == 0) {
        submit_barriers(number, (hsa_signal_t){ 0 });
        wait_until_finished();
    } else if (strcmp(step, "blocked") == 0) {
        submit_barriers(number, gate);
    } else if (strcmp(step, "copy") == 0) {
        start_copy((size_t)number << 20);
    } else if (strcmp(step, "release") == 0) {
        hsa_signal_store_screlease(gate, 0);
        wait_until_finished();
    } else {
        errx(1, "unknown step: %s", step);
    }
}

int main(void)
{
    char line[64];

    setlinebuf(stdout);
    MUST(hsa_init());
    MUST(hsa_iterate_agents(take_agent, NULL));
    MUST(hsa_signal_create(1, 0, NULL, &gate));
    MUST(hsa_signal_create(0, 0, NULL, &unfinished));
    printf("ok pid=%d\n", getpid());

    while (fgets(line, sizeof(line), stdin)) {
        char *end_of_step = line + strcspn(line, " \n");
        long number = strtol(end_of_step, NULL, 10);

        *end_of_step = '\0';
        do_step(line, number);
        puts("ok");
    }
    return 0;
}
