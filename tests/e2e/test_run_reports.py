"""What `wavegauge run` reports and when it ends a hang, with real processes on a made-up node.

A stall takes 20 s to be known, so all jobs are started at once. Each runs until its input ends.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest

from harness import BUILD_DIR, PATIENCE, WAVEGAUGE, wait_for
from harness.ranks import GIB, WATTS, RankNode

COLLECTIVE = "ncclDevKernel_Generic(ncclDevComm*)"
GEMM = "gemm_kernel<float, 128>(float*)"
KILL = "--kill-on-hang=12s"

# GPU 6 moves memory, and the others do not.
LOADED = 6


class Jobs:
    def __init__(self, directory, stack):
        self.node = RankNode(directory / "node")
        stack.enter_context(self.node.firmware(loaded=[LOADED]))
        self.directory, self.stack, self.fronts = directory, stack, {}

    def command(self, name, script, *options):
        """A shell gives a background process no input, so it is kept as descriptor 3."""
        return [str(WAVEGAUGE), "run", self.node.option, f"--output={self.directory / name}",
                *options, "--", "sh", "-c", f"exec 3<&0; {script}"]

    def launch(self, name, command):
        self.fronts[name] = self.stack.enter_context(subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True))

    def start(self, name, script, *options):
        self.launch(name, self.command(name, script, "--format=json", *options))

    def end(self, name):
        """Returns its status and its report."""
        self.fronts[name].stdin.close()
        return self.wait(name)

    def wait(self, name):
        return self.fronts[name].wait(2 * PATIENCE), (self.directory / name).read_text()

    def report(self, name):
        status, text = self.end(name)
        assert status == 0
        return json.loads(text)


def together(*ranks):
    return "".join(f"{rank} <&3 & " for rank in ranks) + "wait"


def beside_a_writer(node, rank):
    """The writer becomes the rank's child, as that of an asynchronous checkpoint is."""
    script = (f"(ln -s /proc/$BASHPID {node.root}/proc; while kill -0 $$; do head -c 2M /dev/zero; "
              f"sleep 1; done) &>/dev/null & exec {rank}")
    return shlex.join(["bash", "-c", script])


def start_ranks_of_a_launcher(jobs, name, other_rank):
    """Each rank has a `run` of its own, as under srun, or torchrun with --no-python."""
    waiting = jobs.command(name, jobs.node.rank(5, "collective", units=64), KILL, "--format=json")
    jobs.launch(name, ["sh", "-c", f"exec 3<&0; export LOCAL_WORLD_SIZE=2; {other_rank} <&3 & "
                                   f"{shlex.join(waiting)}; exit $?"])


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        jobs = Jobs(tmp_path_factory.mktemp("run"), stack)
        rank = jobs.node.rank
        waiting = rank(5, "collective", units=64)

        jobs.start("large", "sleep 1; " + rank(0, "busy", gib=40, units=295))
        jobs.start("small", "sleep 1; " + rank(1, "collective", gib=8, units=30))
        jobs.start("orphans", f"({rank(2, gib=2)} <&3 &); setsid -f {rank(3, gib=3)}; cat")
        jobs.start("sharing", rank(3, gib=5))

        jobs.start("slow", rank(4, "busy", units=64), KILL)
        jobs.start("long", rank(LOADED, "queues=2", "hostile", units=304), KILL)
        jobs.start("evaluating", together(waiting, rank(4, "busy", units=64)), KILL)
        jobs.start("checkpointing", together(waiting, beside_a_writer(jobs.node, rank(7))), KILL)
        jobs.start("suspended", f"{waiting} <&3 & kill -STOP $$; wait", KILL)
        jobs.start("ended", f"{rank(7, 'busy')}; sleep 3")
        jobs.start("unasked", waiting)
        start_ranks_of_a_launcher(jobs, "rank of a live job", rank(4, "busy", units=64))

        # A rank whose queues are not where the driver lists them cannot be followed, as under Yama.
        start_ranks_of_a_launcher(jobs, "beside a hidden worker", rank(LOADED, "gpu=1", units=9))
        jobs.start("hidden", rank(5, "gpu=1", "collective", units=64), KILL)

        start_ranks_of_a_launcher(jobs, "beside a hidden spinner", rank(5, "gpu=1", units=64))
        start_ranks_of_a_launcher(jobs, "rank of a hung job", waiting)
        jobs.start("stubborn", f"trap '' TERM; setsid -f {waiting}; cat", KILL)
        jobs.launch("hung", jobs.command(
            "hung", together(rank(5, "collective", "event", units=64), rank(7)), KILL))
        try:
            yield jobs
        finally:
            with contextlib.suppress(ProcessLookupError):
                jobs.fronts["suspended"].send_signal(signal.SIGCONT)


def test_a_hang_is_shown_as_by_inspect_and_ended(jobs):
    status, report = jobs.wait("hung")
    told = jobs.fronts["hung"].stderr.read()
    assert status == 124 and report.startswith(told)
    assert f"  queue 0     2 packets   in the collective {COLLECTIVE}, 64 workgroups\n" in told
    assert f"  queue 1     2 packets   waits for queue 0; next is {GEMM}\n" in told
    assert "its main thread is sleeping" in told
    assert "OCCUPANCY" in report and f"%  the collective {COLLECTIVE}\n" in report


def test_a_hung_job_that_ignores_sigterm_is_killed_in_every_session(jobs):
    status, text = jobs.wait("stubborn")
    process, = json.loads(text)["inspection"]["processes"]
    assert status == 124 and process["queues"][0]["kernel"] == COLLECTIVE
    wait_for(lambda: not psutil.pid_exists(process["pid"]) or
             psutil.Process(process["pid"]).status() == psutil.STATUS_ZOMBIE, "the rank's end")


@pytest.mark.parametrize("name", ["rank of a hung job", "beside a hidden spinner"])
def test_a_rank_is_ended_if_its_peers_wait_too(jobs, name):
    status, text = jobs.wait(name)
    assert status == 124 and len(json.loads(text)["inspection"]["processes"]) == 1


@pytest.mark.parametrize("name, stalls", [
    ("slow", False), ("long", False), ("evaluating", True), ("checkpointing", True),
    ("suspended", True), ("unasked", True), ("rank of a live job", True),
    ("beside a hidden worker", True)])
def test_a_job_that_is_not_hung_is_spared(jobs, name, stalls):
    """These began before the hung ones, of which the last has had 10 s of grace by now."""
    jobs.wait("stubborn")
    if name == "suspended":
        jobs.fronts[name].send_signal(signal.SIGCONT)
    report = jobs.report(name)
    assert report["inspection"] is None and report["duration_seconds"] > 25
    assert any(row["stalled_seconds"] > 20 for row in report["gpus"]) == stalls


def test_it_says_when_it_could_miss_a_hang(jobs):
    assert "--kill-on-hang may miss a hang" in jobs.fronts["hidden"].stderr.readline()
    assert jobs.report("hidden")["gpus"][0]["stalled_seconds"] is None


def test_two_runs_in_one_cgroup_get_a_report_each(jobs):
    jobs.wait("hung")
    large, small = jobs.report("large"), jobs.report("small")
    for report, gpu, gib, occupancy in (large, 0, 40, 0.97), (small, 1, 8, 0.1):
        row, = report["gpus"]
        assert (row["gpu"], row["vram_peak_bytes"]) == (jobs.node.devices[gpu].name, gib * GIB)
        assert row["occupancy_mean_ratio"] == pytest.approx(occupancy, rel=0.2)
        assert row["energy_joules"] == pytest.approx(WATTS * report["duration_seconds"], rel=0.25)
        assert report["complete"]
        assert report["end_timestamp_seconds"] == pytest.approx(time.time(), abs=PATIENCE)
    assert [kernel["name"] for kernel in large["kernels"]] == [GEMM, "plain_fill"]
    assert [kernel["name"] for kernel in small["kernels"]] == [COLLECTIVE]


def test_orphans_and_new_sessions_count_and_strangers_do_not(jobs):
    jobs.wait("hung")
    rows = jobs.report("orphans")["gpus"]
    assert [row["vram_peak_bytes"] for row in rows] == [2 * GIB, 3 * GIB]
    assert [row["energy_joules"] is None for row in rows] == [False, True]


def test_no_strangers_memory_is_opened(jobs):
    jobs.wait("hung")
    watcher, = psutil.Process(jobs.fronts["sharing"].pid).children()
    opened = set()
    for descriptor in os.scandir(f"/proc/{watcher.pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            opened.add(os.readlink(descriptor))
    rank, = (each for each in watcher.children(recursive=True) if each.name() == "play_hip")
    assert {path for path in opened if path.endswith("/mem")} == {f"/proc/{rank.pid}/mem"}


def test_a_rank_that_has_ended_keeps_its_kernels_and_is_no_problem(jobs):
    """The made-up driver goes on listing it, as the real one does for a moment."""
    jobs.wait("hung")
    report = jobs.report("ended")
    assert report["kernels"][0]["name"] == GEMM and report["warnings"] == []


def test_in_a_container_it_gives_only_the_kernels(tmp_path):
    """There the driver's pids are the host's, and one of them may equal the command's by chance."""
    for directory in "proc/self/ns", "sys/class/kfd/kfd/proc", "dev/kfd":
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "proc/self/ns/pid").symlink_to("pid:[4026532000]")
    command = [WAVEGAUGE, "run", f"--path.rootfs={tmp_path}", "--kill-on-hang", "--",
               BUILD_DIR / "tests/e2e/play_hip", "collective"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as front:
        assert front.stdout.readline() == "ready\n"
        watcher, = psutil.Process(front.pid).children()
        rank, = watcher.children()
        (tmp_path / "draft/fd").mkdir(parents=True)
        (tmp_path / "draft/fd/3").symlink_to("/dev/kfd")
        for name in "maps", "pagemap", "mem", "stat", "status", "task":
            (tmp_path / "draft" / name).symlink_to(f"/proc/{rank.pid}/{name}")
        (tmp_path / "draft").rename(tmp_path / f"proc/{rank.pid}")

        wait_for(lambda: watcher.io_counters().read_count > 300, "some samples")
        warning, heading, *_, kernel = front.communicate()[1].splitlines()

    assert "may miss a hang" in warning and warning.endswith("--pid=host")
    assert heading.startswith("wavegauge: only the kernels of play_hip")
    assert kernel.endswith(f"%  the collective {COLLECTIVE}")


@pytest.mark.parametrize("memory", ["mem", "missing"])
def test_a_rank_that_cannot_be_read_leaves_no_thread_behind(tmp_path, memory):
    """Each would count against the job's own limit on tasks. `mem` is a loop, or leads nowhere."""
    for directory in "proc", "dev/kfd", "draft/fd":
        (tmp_path / directory).mkdir(parents=True)
    command = [WAVEGAUGE, "run", f"--path.rootfs={tmp_path}", "--",
               "sh", "-c", "exec 3<&0; cat <&3 & echo $!; wait; exec cat"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as front:
        rank = psutil.Process(int(front.stdout.readline()))
        watcher, = psutil.Process(front.pid).children()
        (tmp_path / f"proc/{rank.ppid()}").symlink_to(f"/proc/{rank.ppid()}")
        (tmp_path / "draft/fd/3").symlink_to("/dev/kfd")
        (tmp_path / "draft/mem").symlink_to(memory)
        for name in "maps", "pagemap", "stat", "status", "task":
            (tmp_path / "draft" / name).symlink_to(f"/proc/{rank.pid}/{name}")
        (tmp_path / "draft").rename(tmp_path / f"proc/{rank.pid}")

        wait_for(lambda: watcher.num_threads() == 3, "the rank's thread")
        rank.kill()
        wait_for(lambda: watcher.num_threads() == 2, "the end of that thread")
