/* The node that --demo shows: something to see in every panel within the first seconds. */
#include "sim/scenarios.h"

#define CONTAINER_ID "5d1f0c7be2a94386b1c0e7f3a8d25964c3b7e01f9a6d48250e8c1b3f7a9d6e42"
#define CHAT_ID "a3c95e7d10b8426f9e51d7c2b6f08a34e9d1c5b7f2a60483d5e7c19b0f6a2d84"
#define EMBEDDER_ID "0b7e4d2c9a1f46538c6d0e2b7a9f13c5d8e4b6a2f0c7193e5d8b4a6c2e0f7931"
#define POD(uid, container)                                                                        \
    "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" uid                          \
    ".slice/cri-containerd-" container ".scope"

/* clang-format off */
static const struct wg_sim_process processes[] = {
    /* One rank on each of GPUs 0 to 3. */
    { .pid = 41200, .uid = 1000, .comm = "pt_main_thread", .cgroup = WG_SIM_SLURM_JOB(4187),
      .copies = 4, .spread = true, .faults_per_second = 3,
      .work = {
          { WG_SIM_COMPUTE, .queues = 4, .load = 0.17, .swing = 0.35, .backlog_packets = 48,
            .packets_per_second = 2600, .vram_bytes = 148 * WG_SIM_GIB },
          { WG_SIM_COMPUTE, .load = 0.04, .swing = 0.8, .backlog_packets = 3,
            .packets_per_second = 300, .waiting = true },
          { WG_SIM_SDMA, .queues = 2, .load = 0.09,
          .swing = 0.9, .backlog_packets = 8, .packets_per_second = 300 },
          { WG_SIM_SDMA_XGMI, .queues = 4, .load = 0.06 },
      } },

    /* Two servers share GPU 4. The second is evicted now and then. */
    { .pid = 52310, .uid = 1003, .comm = "vllm",
      .cgroup = POD("7c9e6679_7425_40de_944b_e07fc1f90ae7", CHAT_ID),
      .container = "chat-7d9f8b6c5-x2k4p_inference_server-" CHAT_ID ".log",
      .pod = "inference_chat-7d9f8b6c5-x2k4p_7c9e6679-7425-40de-944b-e07fc1f90ae7",
      .confined = true,
      .work = {
          { WG_SIM_COMPUTE, .gpu = 4, .queues = 4, .load = 0.11, .swing = 0.7,
            .backlog_packets = 20, .packets_per_second = 4100, .vram_bytes = 120 * WG_SIM_GIB },
          { WG_SIM_SDMA, .gpu = 4, .queues = 2, .load = 0.04,
          .swing = 0.9, .backlog_packets = 8, .packets_per_second = 300 },
      } },
    { .pid = 52877, .uid = 1003, .comm = "tritonserver",
      .cgroup = POD("3f2b8c1e_9d4a_4e6f_8b7c_1a2d3e4f5a6b", EMBEDDER_ID),
      .container = "embedder-0_inference_triton-" EMBEDDER_ID ".log",
      .pod = "inference_embedder-0_3f2b8c1e-9d4a-4e6f-8b7c-1a2d3e4f5a6b",
      .confined = true, .evicted = { 3000, 1500, 31000 }, .faults_per_second = 40,
      .work = {
          { WG_SIM_COMPUTE, .gpu = 4, .queues = 3, .load = 0.07, .swing = 0.9,
            .backlog_packets = 9, .packets_per_second = 900, .vram_bytes = 38 * WG_SIM_GIB },
          { WG_SIM_SDMA, .gpu = 4, .load = 0.12,
          .swing = 0.9, .backlog_packets = 8, .packets_per_second = 300 },
      } },

    /* Three workers on GPU 5 keep opening more streams than it has slots. */
    { .pid = 60140, .uid = 1001, .comm = "python3", .cgroup = WG_SIM_SLURM_JOB(4242), .copies = 3,
      .work = {
          { WG_SIM_COMPUTE, .gpu = 5, .queues = 4, .load = 0.04, .swing = 0.4,
            .backlog_packets = 30, .packets_per_second = 1200, .vram_bytes = 44 * WG_SIM_GIB },
          { WG_SIM_COMPUTE, .gpu = 5, .queues = 7, .life = { 0, 25000, 60000 }, .load = 0.035,
            .swing = 0.4, .backlog_packets = 210, .packets_per_second = 350 },
          { WG_SIM_SDMA, .gpu = 5, .queues = 2, .load = 0.05,
          .swing = 0.9, .backlog_packets = 8, .packets_per_second = 300 },
      } },

    /* A container on GPU 6, whose long kernels look like a stall, beside a renderer. */
    { .pid = 71002, .uid = 1002, .comm = "whisper-server",
      .cgroup = "/system.slice/docker-" CONTAINER_ID ".scope", .confined = true,
      .work = {
          { WG_SIM_COMPUTE, .gpu = 6, .queues = 2, .load = 0.16, .swing = 0.9,
            .backlog_packets = 14, .packets_per_second = 700, .stall = { 4000, 12000, 75000 },
            .vram_bytes = 21 * WG_SIM_GIB },
          { WG_SIM_SDMA, .gpu = 6, .load = 0.2,
          .swing = 0.9, .backlog_packets = 8, .packets_per_second = 300 },
      } },
    { .pid = 73450, .uid = 1004, .comm = "ffmpeg", .cgroup = "/system.slice/transcode.service",
      .work = {
          { WG_SIM_GRAPHICS, .gpu = 6, .load = 0.12, .vram_bytes = 900 * WG_SIM_MIB },
          { WG_SIM_VIDEO, .gpu = 6, .load = 0.35, .vram_bytes = 300 * WG_SIM_MIB },
      } },

    /* GPU 7: a notebook that holds memory and does nothing, and short jobs. */
    { .pid = 80311, .uid = 1001, .comm = "jupyter-lab",
      .cgroup = "/user.slice/user-1001.slice/session-12.scope",
      .work = {
          { WG_SIM_COMPUTE, .gpu = 7, .vram_bytes = 64 * WG_SIM_GIB },
      } },
    { .pid = 81500, .uid = 1002, .comm = "eval.py", .cgroup = WG_SIM_SLURM_JOB(4301),
      .life = { 40000, 35000, 110000 },
      .work = {
          { WG_SIM_COMPUTE, .gpu = 7, .queues = 2, .load = 0.1, .swing = 0.5,
            .backlog_packets = 6, .packets_per_second = 500, .vram_bytes = 12 * WG_SIM_GIB },
      } },

    /* Has only opened KFD, which is enough to block a repartition. */
    { .pid = 1893, .comm = "node-agent", .cgroup = "/system.slice/node-agent.service" },
};

#define POD_FILE(uid, name, container)                                                             \
    uid ".json",                                                                                   \
    "{\"version\": 1, \"workload_kind\": \"pod\", \"workload_id\": \"" uid "\", "                  \
    "\"pod_namespace\": \"inference\", \"pod_name\": \"" name "\", "                               \
    "\"devices\": [\"0000:85:00.0\"], "                                                            \
    "\"containers\": [{\"name\": \"" container "\", \"devices\": [\"0000:85:00.0\"]}]}"

static const struct wg_sim_allocation allocations[] = {
    { WG_SIM_SLURM_FILE(4187, "user": "research", "name": "pretrain-70b", "account": "language",
        "queue": "gpu",
        "devices": ["0000:05:00.0", "0000:26:00.0", "0000:46:00.0", "0000:65:00.0"]) },
    { POD_FILE("7c9e6679-7425-40de-944b-e07fc1f90ae7", "chat-7d9f8b6c5-x2k4p", "server") },
    { POD_FILE("3f2b8c1e-9d4a-4e6f-8b7c-1a2d3e4f5a6b", "embedder-0", "triton") },
    { WG_SIM_SLURM_FILE(4242, "user": "vision", "name": "sweep", "account": "imaging",
        "queue": "gpu", "array_id": "4240_2", "devices": ["0000:a6:00.0"]) },
    { WG_SIM_SLURM_FILE(4301, "user": "speech", "name": "eval", "account": "audio",
        "queue": "shared", "devices": ["0000:e5:00.0"]), .life = { 36000, 41000, 110000 } },

    /* A shell that its user has forgotten. */
    { WG_SIM_SLURM_FILE(4166, "user": "ops", "name": "interactive", "account": "imaging",
        "queue": "shared", "alias": "sEKNKTV3WPV500", "devices": ["0000:e5:00.0"]) },
};

#define GPU(pci_bus, mean, swing)                                                                  \
    .chip = WG_SIM_GC_9_4_4, .bus = (pci_bus), .busy = (mean), .busy_swing = (swing),              \
    .uptime_ms = 7200000

const struct wg_sim_scenario wg_sim_demo = {
    .name = "demo",
    .summary = "Eight MI300-class GPUs with Slurm jobs, pods and a container",
    .gpus = {
        { GPU(0x05, 0.93, 0.06), .ptl = WG_SIM_PTL_ENABLED, .ptl_paused = { 8000, 15000, 45000 } },
        { GPU(0x26, 0.94, 0.05), .ptl = WG_SIM_PTL_ENABLED, .throttled = { 1000, 9000, 24000 } },
        { GPU(0x46, 0.92, 0.07), .ptl = WG_SIM_PTL_ENABLED, .error_every_ms = 20000 },
        { GPU(0x65, 0.93, 0.06), .ptl = WG_SIM_PTL_ENABLED },
        { GPU(0x85, 0.70, 0.25), .ptl = WG_SIM_PTL_ENABLED },
        { GPU(0xa6, 0.97, 0.03), .ptl = WG_SIM_PTL_ENABLED, .throttled = { 5000, 6000, 60000 } },
        { GPU(0xc6, 0.45, 0.30), .ptl = WG_SIM_PTL_DISABLED },
        { GPU(0xe5, 0.04, 0.03), .ptl = WG_SIM_PTL_DISABLED },
    },
    WG_SIM_PROCESSES(processes),
    WG_SIM_ALLOCATIONS(allocations),
    .events = {
        { WG_SIM_LOG_VM_FAULT, .gpu = 6, .pid = 71002, .at_ms = 2000, .every_ms = 170000 },
        { WG_SIM_LOG_OVERSUBSCRIPTION, .gpu = 5, .at_ms = 60000, .every_ms = 60000 },
        { WG_SIM_LOG_SDMA_EXHAUSTED, .gpu = 4, .at_ms = 95000, .every_ms = 420000 },
    },
};
/* clang-format on */
