"""`wavegauge inspect`, on real processes that stand in for HIP programs, and on simulated nodes."""

import json
import os
import pathlib
import re
import subprocess

import pytest

from harness import WAVEGAUGE, run_wavegauge, wait_for
from harness.hip import hip_process

COLLECTIVE = "ncclDevKernel_Generic(ncclDevComm*)"
GEMM = "gemm_kernel<float, 128>(float*)"
JOB_7 = "0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_3\n"


def inspect(*arguments, status=0):
    result = run_wavegauge("inspect", "--format=json", *arguments, check=False)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)["processes"]


@pytest.fixture
def root(tmp_path):
    """A root without KFD, so that the machine's own GPUs do not matter."""
    (tmp_path / "proc").mkdir()
    return tmp_path


def show(root, process, **replaced):
    """Puts a real process below the root, in job 7. Returns the option that names the root."""
    directory = root / f"proc/{process.pid}"
    (directory / "fd").mkdir(parents=True)
    (directory / "fd/3").symlink_to("/dev/kfd")
    (directory / "cgroup").write_text(JOB_7)
    for name in "maps", "pagemap", "mem", "stat", "status", "task", "environ":
        if name in replaced:
            replaced[name](directory / name)
        else:
            (directory / name).symlink_to(pathlib.Path(f"/proc/{process.pid}") / name)
    return f"--path.rootfs={root}"


def test_it_names_the_kernel_and_the_queue_that_waits_for_it(root):
    with hip_process("collective", "event") as job:
        option = show(root, job)
        process, = inspect(job.pid, option)
        text = run_wavegauge("inspect", "7", option).stdout

    first, second = process["queues"]
    assert (process["pid"], process["backlog_packets"], process["threads"]) == (job.pid, 4, [])
    assert (first["read_index"], first["write_index"], first["waits_for"]) == (0, 2, None)
    assert (first["kernel"], first["collective"], first["near"]) == (COLLECTIVE, True, False)
    assert (second["kernel"], second["waits_for"], second["next_kernel"]) == (None, 0, GEMM)
    assert text == (f"slurm 7, task 3, pid {job.pid} (play_hip): 4 packets in 2 queues\n"
                    f"  queue 0     2 packets   in the collective {COLLECTIVE}, 64 workgroups\n"
                    f"  queue 1     2 packets   waits for queue 0; next is {GEMM}\n")


@pytest.mark.parametrize("steps, waits_for", [([], None), (["callback"], "host")])
def test_a_process_that_gives_its_gpu_no_work_shows_its_threads(root, steps, waits_for,
                                                                monkeypatch):
    monkeypatch.setenv("RANK", "12")
    with hip_process(*steps) as job:
        option = show(root, job)
        wait_for(lambda: inspect(job.pid, option)[0]["threads"][0]["state"] == "sleeping", "sleep")
        process, = inspect(job.pid, option)
        text = run_wavegauge("inspect", job.pid, option).stdout

    assert (process["rank"], process["host_state"]) == (12, "sleeping")
    assert process["queues"][1]["waits_for"] == waits_for
    assert [(thread["tid"], thread["comm"]) for thread in process["threads"]] == [
        (job.pid, "play_hip")]
    assert text.startswith("slurm 7, rank 12, ")
    assert "On the host, it is asleep: its main thread is sleeping" in text


def test_a_name_cannot_steer_the_terminal(root):
    with hip_process("hostile") as job:
        option = show(root, job)
        assert inspect(job.pid, option)[0]["queues"][0]["kernel"] == '?[2J"a?b?'
        assert ' in ?[2J"a?b?, 1 workgroup\n' in run_wavegauge("inspect", job.pid, option).stdout


def test_samples_rank_the_kernels_by_their_time(root):
    with hip_process("busy") as job:
        process, = inspect(job.pid, "--sample=1s", show(root, job))

    shares = {kernel["name"]: kernel["share_ratio"] for kernel in process["kernels"]}
    assert list(shares) == [GEMM, "plain_fill"]
    assert 0.9 < sum(shares.values()) + process["unnamed_ratio"] < 1.001


def test_a_process_that_exits_while_it_is_sampled_keeps_its_kernels(root):
    with hip_process("collective") as job:
        command = [WAVEGAUGE, "inspect", "7", "--sample=2s", "--format=json", show(root, job)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
            counters = pathlib.Path(f"/proc/{reader.pid}/io")
            wait_for(lambda: int(re.search(r"syscr: (\d+)", counters.read_text())[1]) > 400, "it")
            job.stdin.close()
            process, = json.load(reader.stdout)["processes"]

    assert process["exited"] and process["queues"] == [] and reader.returncode == 0
    kernel, = process["kernels"]
    assert (kernel["name"], kernel["collective"]) == (COLLECTIVE, True)
    assert kernel["share_ratio"] >= 1 - 1.5 / process["samples"]


def test_a_read_that_blocks_costs_only_its_own_process(root):
    with hip_process("collective") as blocked, hip_process("collective") as sound:
        show(root, blocked, maps=os.mkfifo)
        processes = {each["pid"]: each for each in inspect("slurm/7", show(root, sound))}

    assert processes[blocked.pid]["problem"] == "a read of its memory is blocked"
    assert processes[blocked.pid]["backlog_packets"] is None
    assert processes[sound.pid]["queues"][0]["kernel"] == COLLECTIVE


def test_a_job_is_found_by_the_names_of_its_allocation(root):
    directory = root / "run/wavegauge/allocations"
    directory.mkdir(parents=True, mode=0o755)
    (directory / "7.json").write_text(json.dumps({
        "version": 1, "workload_kind": "slurm", "workload_id": "7", "name": "train",
        "array_id": "5_2", "alias": "sEKNKTV3WPV500", "devices": ["renderD128"]}))
    (directory / "7.json").chmod(0o644)
    with hip_process() as job:
        option = show(root, job)
        for name in "train", "5_2", "sEKNKTV3WPV500":
            assert [process["pid"] for process in inspect(name, option)] == [job.pid]

        result = run_wavegauge("inspect", "8", option, check=False)
    assert (result.returncode, result.stdout) == (1, "") and "'8' is no process" in result.stderr


def test_a_number_selects_no_bystander_and_no_kernel_thread(root):
    for pid, flags in (7, 0), (2, 0x200000):
        (root / f"proc/{pid}").mkdir()
        (root / f"proc/{pid}/stat").write_text(f"{pid} (other) S 0 0 0 0 -1 {flags}{' 0' * 43}\n")
    with hip_process() as job:
        option = show(root, job)
        assert [process["pid"] for process in inspect("7", option)] == [job.pid]

    assert "'2' is no process" in run_wavegauge("inspect", "2", option, check=False).stderr


@pytest.mark.parametrize("scenario", ["cloud-guest", "mes"])
def test_it_finds_every_queue_that_the_driver_lists_and_its_gpu(scenario):
    demo = f"--demo.scenario={scenario}"
    listed = re.findall(r'process_queues\{gpu="([^"]+)".*pid="(\d+)".*type="compute".* (\d+)',
                        run_wavegauge("dump", demo).stdout)
    assert listed
    for gpu, pid, count in listed:
        process, = inspect(pid, demo)
        assert process["missing_queues"] == 0
        assert sum(queue["gpu"] == gpu for queue in process["queues"]) == int(count)


def test_a_capture_has_the_indexes_and_neither_a_name_nor_an_address(tmp_path):
    demo = "--demo.scenario=mes"
    run_wavegauge("capture", demo, "--collector.rings", tmp_path / "capture")
    directories = [path.parent for path in tmp_path.glob("capture/proc/*/mem")]
    assert directories

    for directory in directories:
        process, = inspect(directory.name, f"--path.rootfs={tmp_path}/capture")
        assert process["missing_queues"] == 0 and process["backlog_packets"] > 0
        assert not any(queue["kernel"] or queue["next_kernel"] for queue in process["queues"])

        # All of the simulator's addresses lie above 2^46.
        assert not re.search(r"^[0-9a-f]{9}", (directory / "maps").read_text(), re.MULTILINE)
        assert all(word < 1 << 46 or word == (1 << 64) - 1
                   for word in memoryview((directory / "mem").read_bytes()).cast("Q"))
    for file in filter(pathlib.Path.is_file, tmp_path.rglob("*")):
        assert not re.search(rb"gemm|nccl|libhsa", file.read_bytes()), file
