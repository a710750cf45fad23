/* What processes, the kernel log, Gaudi and a capture's manifest say. */
#include <math.h>
#include <string.h>

#include "hw/allocations/format.h"
#include "hw/amdgpu/fdinfo.h"
#include "hw/amdgpu/fences.h"
#include "hw/amdgpu/log_history.h"
#include "hw/gaudi/info.h"
#include "hw/gaudi/memory.h"
#include "hw/gaudi/sysfs.h"
#include "hw/io/capture/manifest.h"
#include "hw/io/capture/scrub.h"
#include "hw/io/live/live.h"
#include "hw/kfd/dumps.h"
#include "hw/proc/cgroup.h"
#include "hw/proc/descriptors.h"
#include "hw/proc/host_watch.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "tests/fuzz/fuzz.h"

#define POD "aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee"
#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define STAT "7 (a) b) S 1 7 7 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 4242 0 0\n"

static bool lies_in(struct wg_span part, struct wg_span whole)
{
    return part.size == 0 ||
           (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

static void run_cgroup(struct wg_span input)
{
    struct wg_cgroup_workload workload;

    wg_cgroup_classify(input, &workload);
    WG_FUZZ_REQUIRE(workload.kind < WG_WORKLOAD_OTHER);
    WG_FUZZ_REQUIRE(strnlen(workload.id, sizeof(workload.id)) < sizeof(workload.id));
    WG_FUZZ_REQUIRE((workload.kind == WG_WORKLOAD_UNKNOWN) == (workload.id[0] == '\0'));
}

static void run_pod_directory(struct wg_span input)
{
    struct wg_pod_directory pod;

    if (wg_pod_directory_parse(input, &pod))
        WG_FUZZ_REQUIRE(lies_in(pod.namespace, input) && lies_in(pod.name, input) &&
                        lies_in(pod.uid, input));
}

static void run_allocation(struct wg_span input)
{
    struct wg_allocation_file file;
    struct wg_record_allocation record;
    struct wg_problem problem;

    if (wg_allocation_parse(input, &file, &problem) < 0)
        return;
    wg_allocation_to_record(&file, &record);
    WG_FUZZ_REQUIRE(strcmp(record.names, file.names[WG_JOB_ID]) == 0);
    WG_FUZZ_REQUIRE(record.names[sizeof(record.names) - 1] == '\0');
    wg_allocation_release(&file);
}

static void run_stat(struct wg_span input)
{
    struct wg_proc_stat stat;

    (void)wg_proc_status_uid(input);
    (void)wg_rank_parse(input);
    if (wg_proc_stat_parse(input, &stat) == 0)
        WG_FUZZ_REQUIRE(strnlen(stat.comm, sizeof(stat.comm)) < sizeof(stat.comm));
}

static void run_processes(struct wg_span input)
{
    struct wg_io *io = wg_fuzz_io(input);
    struct wg_process_watch watch = { 0 };
    struct wg_record_process process;

    wg_identity_read(io, 7, &process);
    WG_FUZZ_REQUIRE(process.pid == 7 && process.workload[sizeof(process.workload) - 1] == '\0');
    for (int pass = 0; pass < 3; pass++)
        (void)wg_process_watch_update(&watch, io);
    wg_process_watch_release(&watch);

    struct wg_host_watch host = { 0 };
    for (int pass = 0; pass < 3; pass++) {
        WG_FUZZ_REQUIRE(wg_host_look(io, 7, &host, &(size_t){ 1 }) < WG_HOST_STATE_COUNT);

        /* Makes the last look old enough for another. */
        host.own.ns = host.own.ns != 0;
    }
    wg_io_free(io);
}

static void run_fdinfo(struct wg_span input)
{
    struct wg_fdinfo info;

    if (wg_fdinfo_parse(input, &info) == 0)
        WG_FUZZ_REQUIRE(strnlen(info.pci, sizeof(info.pci)) < sizeof(info.pci));
}

static void run_fences(struct wg_span input)
{
    struct wg_fences fences = { 0 };

    for (uint64_t now_ns = WG_SECOND; input.size > 0; now_ns += WG_SECOND) {
        struct wg_fences before = fences;

        (void)wg_fences_update(&fences, wg_fuzz_take(&input), now_ns);
        for (size_t i = 0; i < WG_RING_ENGINE_COUNT; i++)
            WG_FUZZ_REQUIRE(fences.engines[i].completed >= before.engines[i].completed);
    }
}

static void run_kernel_line(struct wg_span input)
{
    struct wg_kernel_line line;
    WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 };
    struct wg_span rest = input, text;

    for (uint64_t wall_ns = 0; wg_span_next_line(&rest, &text); wall_ns += 4 * WG_SECOND) {
        (void)wg_oom_kill_parse(text, &(struct wg_record_oom_kill){ 0 });
        if (wg_kernel_line_parse(text, &line)) {
            WG_FUZZ_REQUIRE(line.kind < WG_LINE_KIND_COUNT && lies_in(line.message, input));
            wg_log_history_add(&history, &line, wall_ns);
        }
    }
}

static void run_gaudi(struct wg_span input)
{
    struct wg_io *io = wg_fuzz_io(input);
    struct wg_gaudi_temperatures temperatures = { 0 };
    struct wg_gaudi_location location;
    struct wg_gaudi_status status;
    struct wg_gaudi_info info;
    uint32_t refused = 0;

    for (int pass = 0; pass < 2 && wg_gaudi_locate(io, "0000:07:00.0", &location) == 0; pass++) {
        (void)wg_gaudi_status_read(io, &location, &status);
        (void)wg_gaudi_temperatures_update(&temperatures, io, "gaudi");
        if (wg_gaudi_info_read(io, &location, pass ? 0x1000 : 0x1020, true, &refused,
                               &(struct wg_failure){ 0 }, &info) == 0)
            WG_FUZZ_REQUIRE(strnlen(info.card_name, sizeof(info.card_name)) <
                            sizeof(info.card_name));
    }
    wg_io_free(io);
}

static void run_gaudi_memory(struct wg_span input)
{
    struct wg_gaudi_memory memory = { 0 };

    (void)wg_gaudi_memory_parse(input, &memory);
    wg_gaudi_memory_release(&memory);
}

/* The live back end, with one file. */
struct passwd_root {
    struct wg_live live;
    struct wg_span text;
};

static int open_passwd(struct wg_io *io, const char *path)
{
    (void)io, (void)path;
    return 0;
}

static void close_passwd(struct wg_io *io, int handle)
{
    (void)io, (void)handle;
}

static ssize_t read_passwd(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_span text = ((struct passwd_root *)io)->text;

    (void)handle;
    size = WG_MIN(size, text.size - offset);
    memcpy(ret, text.data + offset, size);
    return (ssize_t)size;
}

static void run_passwd(struct wg_span input)
{
    static const struct wg_io_ops ops = { .open = open_passwd,
                                          .close = close_passwd,
                                          .pread = read_passwd };
    struct passwd_root root = { .live.io.ops = &ops, .text = input };
    char name[8];

    if (wg_live_user_name(&root.live.io, 1000, name, sizeof(name)) == 0)
        WG_FUZZ_REQUIRE(strlen(name) < sizeof(name) && !strpbrk(name, ":\n"));
}

static void run_manifest(struct wg_span input)
{
    struct wg_problem problem = { "" };
    json_auto_t *manifest = NULL;
    const char *path, *question;
    json_t *facts, *reply;

    if (wg_manifest_parse(input, &manifest, &problem) < 0)
        WG_FUZZ_REQUIRE(problem.text[0]);

    json_object_foreach(json_object_get(manifest, "paths"), path, facts)
        json_object_foreach(json_object_get(facts, "replies"), question, reply)
            WG_FUZZ_REQUIRE(json_is_string(reply) || json_integer_value(reply) > 0);
}

/* Scrubbing only ever turns digits into zeroes. */
static void run_scrubbers(struct wg_span input)
{
    void (*const scrubbers[])(struct wg_buffer *) = { wg_scrub_hqds, wg_scrub_runlists,
                                                      wg_scrub_mqds };

    for (size_t i = 0; i < WG_ARRAY_LEN(scrubbers) && input.size > 0; i++) {
        struct wg_buffer text = { 0 };

        wg_buffer_add(&text, input.data, input.size);
        scrubbers[i](&text);
        WG_FUZZ_REQUIRE(text.size == input.size);
        for (size_t at = 0; at < text.size; at++)
            WG_FUZZ_REQUIRE(text.data[at] == input.data[at] || text.data[at] == '0');
        wg_buffer_free(&text);
    }
}

/* Each piece is the content of the next of the files that a capture rewrites. */
static void run_trace(struct wg_span input)
{
    static const char pod[] = "var/log/pods/team_trainer_" POD;
    static const char *const paths[] = {
        "proc/7/stat",        "proc/7/status",       "proc/7/cgroup",
        "proc/7/fdinfo/3",    "sys/a/properties",    "sys/a/unique_id",
        "sys/a/xgmi_hive_id", "sys/a/serial_number", pod,
    };
    struct wg_trace *trace = NULL;
    struct wg_trace *scrubbed = NULL;

    WG_FUZZ_REQUIRE(wg_trace_new("simulated", &trace) == 0);
    for (size_t i = 0; i < WG_ARRAY_LEN(paths); i++) {
        struct wg_trace_entry *entry = wg_trace_add(trace, paths[i]);
        struct wg_span content = wg_fuzz_take(&input);

        WG_FUZZ_REQUIRE(entry);
        entry->exists = entry->opened = entry->has_content = true;
        wg_buffer_add(&entry->content, content.data, content.size);
    }
    WG_FUZZ_REQUIRE(wg_trace_add(trace, "var/log/pods"));
    wg_trace_sort(trace);
    WG_FUZZ_REQUIRE(wg_trace_scrub(trace, NULL, &scrubbed) == 0);
    wg_trace_free(scrubbed);
    wg_trace_free(trace);
}

/* clang-format off */
static const char traced_files[] =
    STAT WG_FUZZ_NEXT
    "Uid:\t1000\t0\t0\t0\n" WG_FUZZ_NEXT
    "0::/kubepods/pod" POD "/c\n" WG_FUZZ_NEXT
    "drm-driver:\tamdgpu\ndrm-client-id:\t1\ndrm-pdev:\t0000:05:00.0\ndrm-engine-gfx:\t5 ns\n" WG_FUZZ_NEXT
    "simd_count 4\nunique_id 77\nhive_id 0\n" WG_FUZZ_NEXT
    "00c0ffee00c0ffee\n" WG_FUZZ_NEXT
    "77\n" WG_FUZZ_NEXT
    "S123\n";

static const char gaudi_memory[] =
    "ctx asid: 1\nmappings:\n0x1000 4096\n0x2000 4096 3\nhw_block mappings:\n0x3000 8 4 9\n"
    "allocations:\nhandle: 3\npage size: 4096\n---\n0x5000\nVA ranges:\n";

static const char process_files[] =
    WG_FUZZ_FILE("proc", "7\n9\nself\n")
    WG_FUZZ_FILE("self", "9")
    WG_FUZZ_FILE("stat", STAT)
    WG_FUZZ_FILE("status", "Name:\ta\nUid:\t1000\t0\t0\t0\n")
    WG_FUZZ_FILE("cgroup", "0::/kubepods/pod" POD "/c\n")
    WG_FUZZ_FILE("pods", "team_trainer_" POD "\n")
    WG_FUZZ_FILE("fd", "3\n4\n5\n6\n")
    WG_FUZZ_FILE("3", "/dev/dri/renderD128")
    WG_FUZZ_FILE("4", "/dev/kfd")
    WG_FUZZ_FILE("5", "/dev/accel/accel0 (deleted)");

static const char gaudi_files[] =
    WG_FUZZ_FILE("class/accel", "accel0\naccel_controlD0\n")
    WG_FUZZ_FILE("pci_addr", "0000:07:00.0\n")
    WG_FUZZ_FILE("status", "Operational\n")
    WG_FUZZ_FILE("hwmon", "hwmon1\n")
    WG_FUZZ_FILE("hwmon1", "temp2_input\ntemp1_input\nname\n")
    WG_FUZZ_FILE("_input", "45000\n")
    WG_FUZZ_FILE("D0", CONTAINER CONTAINER CONTAINER)
    WG_FUZZ_FILE("D0", "\x01")
    WG_FUZZ_FILE("D0", "");

static const char manifest[] =
    "{\"format\": \"" WG_CAPTURE_FORMAT "\", \"version\": 1, \"backend\": \"simulated\",\n"
    " \"kernel_log\": 13, \"users\": {\"0\": \"root\"}, \"device_names\": {\"a\": \"b\"},\n"
    " \"paths\": {\"sys/a\": {\"open\": 2, \"size\": 4096},\n"
    "           \"dev/b\": {\"replies\": {\"one\": \"00ff\", \"two\": 22}}}}\n";

#define RING(heading, signaled, emitted)                                                           \
    "--- ring " heading " ---\nLast signaled fence          0x" signaled                           \
    "\nLast emitted                 0x" emitted "\n"

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "cgroup", run_cgroup, {
        "0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_0\n",
        "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0\n",
        "5:devices:/slurm/uid_1000/job_42/step_0\n0::/user.slice/user-1000.slice/session-1.scope\n",
        "0::/kubepods.slice/kubepods-burstable-podaaaaaaaa_bbbb_4ccc_8ddd_eeeeeeeeeeee.slice/x\n",
        "0::/kubepods/besteffort/pod" POD "/" CONTAINER "\n",
        "0::/system.slice/docker-" CONTAINER ".scope (deleted)\n",
        "0::/../user.slice/user-1.slice/user@1.service/libpod-" CONTAINER ".scope\n" } },
    { "pod_directory", run_pod_directory, { "team_trainer_" POD } },
    { "allocation", run_allocation, {
        "{\"version\":1,\"workload_kind\":\"pod\",\"workload_id\":\"" POD "\",\"name\":\"a\","
        "\"cgroup\":\"/a\",\"devices\":[\"renderD128\"],\"containers\":[{\"name\":\"b\",\"devices\":[]}]}" } },
    { "stat", run_stat, { STAT, "Name:\ta\nUid:\t1000\t0\t0\t0\n" } },
    { "processes", run_processes, { process_files } },
    { "fdinfo", run_fdinfo, {
        "pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t12\ndrm-pdev:\t0000:05:00.0\npasid:\t32770\n"
        "drm-memory-vram:\t2048 KiB\ndrm-resident-vram:\t2 MiB\ndrm-engine-gfx:\t500 ns\n"
        "drm-engine-enc:\t7 ns\ndrm-engine-enc_1:\t9 ns\n" } },
    { "fences", run_fences, {
        RING("0 (gfx_0.0.0)", "fffffff0", "fffffff2") RING("1 (sdma0)", "00000009", "00000009")
        WG_FUZZ_NEXT
        RING("0 (gfx_0.0.0)", "00000004", "00000004") RING("1 (jpeg_dec_0.0)", "00000001", "00000002") } },
    { "kernel_line", run_kernel_line, {
        "amdgpu 0000:05:00.0: [mmhub0] page fault (x pasid:9, for process a pid 7 thread b pid 8)",
        "amdgpu 0000:05:00.0:  Process a pid 7 thread b pid 8",
        "amdgpu 0000:05:00.0: GPU reset(2) succeeded!",
        "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=1",
        "amdgpu: XCC 3: Queue preemption failed for queue with doorbell_id: 80004000",
        "INFO: task a:1 blocked for more than 1 seconds.\n f+0x1/0x2 [amdgpu]\n </TASK>",
        "[drm] Initialized amdgpu 3.6.0 for 0000:05:00.0 on minor 0\namdgpu: MES failed to respond",
        "kfd kfd: amdgpu: Runlist is getting oversubscribed." } },
    { "gaudi", run_gaudi, { gaudi_files } },
    { "gaudi_memory", run_gaudi_memory, { gaudi_memory } },
    { "passwd", run_passwd, { "root:x:0:0::/:/bin/sh\nann:x:1000:1000::/:/bin/sh\n" } },
    { "trace", run_trace, { traced_files } },
    { "manifest", run_manifest, { manifest } },
    { "scrubbers", run_scrubbers, {
        "  CP Pipe 0, Queue 2\n    0000c91c: 00001000 ffffffff\n  SDMA Engine 0\n    0000: 00000001\n" },
      WG_KFD_DEBUGFS "/rls" },
    { NULL },
};
/* clang-format on */
