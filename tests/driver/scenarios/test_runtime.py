"""AMD's own runtime as the client, with its own idea of queues, packets and copies."""

from rig.truth import Fact, at_least, exactly

MIB = 1 << 20


def test_amds_runtime(node, judge):
    runtime = node.start_runtime(7)
    place = node.partitions[0].labels
    process = {**place, "pid": str(runtime.pid), "workload_kind": "slurm", "workload_id": "7"}

    def packets(consumed, waiting):
        return [exactly("process_dispatched_packets_total", process, consumed),
                exactly("process_backlog_packets", process, waiting)]

    # The runtime keeps one queue for itself.
    runtime.step("queues 3")
    metrics = judge.agree_on(
        exactly("process_queues", {**process, "type": "compute"}, 4),
        exactly("hqd_slots_occupied", place, 4), exactly("process_waves_in_flight", process, 0),
        exactly("process_info", {**process, "comm": "hsaclient", "pasid": str(runtime.pasid)}, 1),
        at_least("process_dispatched_packets_total", process, 0))
    vram = metrics.value("wavegauge_process_vram_bytes", **process)
    its_own = metrics.value("wavegauge_process_dispatched_packets_total", **process)

    runtime.step("vram 256")
    runtime.step("barriers 10")
    judge.agree_on(exactly("process_vram_bytes", process, vram + 256 * MIB),
                   *packets(its_own + 30, 0))

    runtime.step("blocked 6")
    runtime.step("copy 1")
    metrics = judge.agree_on(
        *packets(its_own + 30, 18), at_least("process_no_progress_seconds", process, 2),
        Fact("process_sdma_backlog_bytes", process, 52, 1024))  # a poll and a copy, at least
    waiting = metrics.value("wavegauge_process_sdma_backlog_bytes", **process)
    consumed = metrics.value("wavegauge_process_sdma_command_bytes_total", **process)

    runtime.step("release")
    judge.agree_on(*packets(its_own + 48, 0), exactly("process_no_progress_seconds", process, 0),
                   exactly("process_sdma_backlog_bytes", process, 0),
                   exactly("process_sdma_command_bytes_total", process, consumed + waiting))
