"""The queues of AMD's real HIP, read from outside. A HIP process is slow to start, so each scenario
puts many cases to one."""

import contextlib
import itertools
import json
import re

import pytest

from harness import SOURCE_DIR
from hip import AS_OWNER, HipProcess, written
from hip.hangs import HANGS, WAIT, positions
from rig import Judge
from rig.truth import at_least, exactly

FILL = "plain_fill"

YAMA = "/proc/sys/kernel/yama/ptrace_scope"
TRACING = "/sys/kernel/tracing"
EVICTION = "kfd_process_evict_queues"
VRAM_ACCESS = "amdgpu_ttm_access_memory"
BUFFER_ACCESS = "ttm_bo_vm_access"
NOTIFIERS = ["amdgpu_hmm_invalidate_hsa", "svm_range_cpu_invalidate_pagetables"]
MIGRATION = "svm_migrate_to_ram"


@contextlib.contextmanager
def traced(guest, *functions):
    """Yields a list, which afterwards has the calls of these functions of the driver.

    fakegpu keeps amdgpu out of ftrace, so each probe goes after the function's ftrace site.
    """
    calls = []
    guest.run(f"""set -e
        [ -e {TRACING}/trace ] || mount -t tracefs none {TRACING}
        cd {TRACING}
        for name in {' '.join(functions)}; do echo "p:$name $name+9" >>kprobe_events; done
        echo >trace; echo 1 >events/kprobes/enable""")
    yield calls
    trace = guest.run(f"sleep 1; cd {TRACING}; echo 0 >events/kprobes/enable; cat trace; "
                      "echo >kprobe_events")
    calls += re.findall(r"^ *\S+-\d+ .*?: (\w+): \(", trace, re.MULTILINE)


def check_every_hang(job, *inspections):
    parameters = "/sys/module/fakegpu/parameters"

    for passes, early, (steps, expected) in itertools.product((0, 1), (0, 1), HANGS.values()):
        with (written(job.guest, f"{parameters}/register_passes", passes),
              written(job.guest, f"{parameters}/early_invalid", early)):
            job.do(*steps)
            for inspect in inspections:
                process = inspect()
                assert positions(process) == expected, (passes, early, steps, process)
                assert early or not any(queue["near"] for queue in process["queues"])
                assert bool(process["threads"]) == ("callback" in steps)
            job.do("release")


def check_names_that_a_uri_gets_wrong(job):
    def kernel_after(step):
        job.do(step)
        (kernel, _), = positions(job.inspect())
        job.do("release")
        return kernel

    assert kernel_after("reused-image") == "library_spin"
    assert kernel_after("library /lib/libpacked.so") == "packed_library_spin"

    job.guest.run("cp /lib/libplain.so /tmp/kernels.so")
    assert kernel_after("library /tmp/kernels.so") == "plain_library_spin"
    job.guest.run("rm /tmp/kernels.so; cp /lib/libother.so /tmp/kernels.so")
    assert kernel_after("library /tmp/kernels.so") == "plain_library_spin"


@pytest.mark.kernels("6.12")
def test_hip_inspect_names_the_kernel_or_the_wait(node):
    job = HipProcess(node, 7)
    idle = job.inspect(target="slurm/7")
    assert (idle["pid"], idle["backlog_packets"], idle["missing_queues"]) == (job.pid, 0, 0)
    assert {queue["gpu"] for queue in idle["queues"]} == {node.machine.addresses[0]}
    assert idle["threads"][0]["wait_channel"] == "pipe_read"
    assert "'2' is no process" in node.guest.run("wavegauge inspect 2", check=False), "kthreadd"

    check_every_hang(job, job.inspect)
    check_names_that_a_uri_gets_wrong(job)

    job.do("spin", "busy")
    shares = {kernel["name"]: kernel["share_ratio"]
              for kernel in job.inspect("--sample=2s")["kernels"]}
    assert list(shares) == [WAIT, FILL] and shares[WAIT] == 1 and 0.3 < shares[FILL] < 1
    job.do("release")

    # A ring in VRAM gives the indexes, and no name.
    node.stop()
    job = HipProcess(node, 7, "HSA_ALLOCATE_QUEUE_DEV_MEM=1")
    job.do("spin")
    with traced(node.guest, VRAM_ACCESS, BUFFER_ACCESS) as calls:
        queue, = (queue for queue in job.inspect()["queues"] if queue["backlog_packets"])
    assert (calls, queue["kernel"]) == ([], None) and "VRAM" in queue["problem"]

    with traced(node.guest, VRAM_ACCESS) as calls:
        node.guest.run(f"""
            ring=$(grep -m1 '00000-.*00000 rw-s .*renderD' /proc/{job.pid}/maps | cut -d- -f1)
            dd if=/proc/{job.pid}/mem of=/dev/null bs=8 count=1 skip=$((0x$ring / 8))""")
    assert calls == [VRAM_ACCESS], "the control, a blind read, shows that the probe works"


@pytest.mark.kernels("6.12")
def test_hip_inspect_in_a_container_and_under_yama(node):
    job = HipProcess(node, 8, contained=True)
    inside = f"nsenter -t {job.pid} -p -m -r -w {AS_OWNER}"
    check_every_hang(job, lambda: job.inspect(target=8),
                     lambda: job.inspect(prefix=inside, target=1))
    check_names_that_a_uri_gets_wrong(job)

    other = node.start(8, aql=1)
    job.do("spin")
    with written(node.guest, YAMA, 1):
        text = node.guest.run(f"{AS_OWNER} wavegauge inspect 8; echo status $?")
        assert positions(job.inspect(prefix="")) == {(WAIT, None)}
    assert "Use sudo" in text and f"pid {other.pid}" in text and text.endswith("status 1\n")
    assert node.guest.run("sleep 1; dmesg").count("ptrace attach of") == 1


@pytest.mark.kernels("backport")
def test_hip_managed_memory_stays_in_vram(node):
    job = HipProcess(node, 7)
    job.do("managed", "library /lib/libplain.so")
    page = int(node.guest.run(f"tail -1 {job.pipes}.errors"), 16)
    watched = EVICTION, MIGRATION, VRAM_ACCESS, BUFFER_ACCESS, *NOTIFIERS
    evicted_ms = f"cat /sys/class/kfd/kfd/proc/{job.pid}/stats_*/evicted_ms"
    node.guest.run("sleep 2")

    before = node.guest.run(evicted_ms)
    with traced(node.guest, *watched) as calls:
        assert int(node.guest.run(f"{AS_OWNER} looks {job.pid} 1000")) == 1000
        assert job.inspect("--sample=1s")["kernels"][0]["name"] == "plain_library_spin"
    assert (calls, node.guest.run(evicted_ms)) == ([], before)

    with traced(node.guest, *watched) as calls:
        node.guest.run(f"dd if=/proc/{job.pid}/mem of=/dev/null bs=8 count=1 skip={page // 8}")
    assert {EVICTION, MIGRATION} <= set(calls) and node.guest.run(evicted_ms) != before


def check_that_the_daemon_names_a_stall(node, job):
    """The daemon runs under its unit with the shipped drop-in, and reads no register."""
    guest, drop_ins = node.guest, "/etc/systemd/system/wavegauge.service.d"
    node.forget()
    guest.run(f"mkdir -p {drop_ins}")
    guest.write(f"{drop_ins}/rings.conf", (SOURCE_DIR / "systemd/examples/rings.conf").read_text())
    guest.write(f"{drop_ins}/rights.conf", f"[Service]\nExecStartPre=/bin/rights {job.pid}\n")
    guest.run("systemctl daemon-reload")
    node.serve("--registers=off")
    judge = Judge(node, guest.results / f"stall-{node.machine.model}")
    process = {"pid": str(job.pid)}

    def finding(name):
        return next((each for each in json.loads(node.get("/api/v1/findings"))["findings"]
                     if each["finding"] == name), None)

    def state(name):
        return exactly("workload_state", {"workload_id": str(job.job), "state": name}, 1)

    assert "rights: read.\n" in node.daemon_log()
    assert guest.run(f"rights {job.pid}") == "rights: read write process_vm_writev attach.\n"

    job.do("busy")
    judge.agree_on(state("working"), at_least("process_dispatched_packets_total", process, 50))
    job.do("release")
    with (written(guest, "/sys/module/fakegpu/parameters/memory_load", 0),
          traced(guest, EVICTION, VRAM_ACCESS) as calls):
        job.do("spin", "sync")
        judge.agree_on(state("stalled"), exactly("process_backlog_packets", process, 2))
        assert node.wait_for(lambda: finding("stalled"), "a stall")["summary"].endswith(
            f"the GPU moves no memory, in {WAIT}")
    assert calls == [] and not finding("hangs_unseen")
    assert "wait_for_peer" not in node.get("/metrics")

    job.do("release")
    judge.agree_on(state("idle"))
    assert WAIT in guest.run(f"wavegauge job {job.job}")
    node.forget()
    guest.run(f"rm {drop_ins}/rings.conf {drop_ins}/rights.conf; systemctl daemon-reload")


@pytest.mark.kernels("6.12")
def test_hip_stall_is_named_by_the_daemon(node):
    with written(node.guest, YAMA, 2):
        check_that_the_daemon_names_a_stall(node, HipProcess(node, 9))


@pytest.mark.kernels("backport")
@pytest.mark.machine(model="navi31")
def test_hip_on_a_radeon(node):
    job = HipProcess(node, 7, contained=True)
    job.do("spin", "event", "sync b")
    with traced(node.guest, VRAM_ACCESS, BUFFER_ACCESS) as calls:
        process = job.inspect()
    assert (positions(process), process["missing_queues"]) == ({(WAIT, None), (None, WAIT)}, 0)
    assert set(calls) == {BUFFER_ACCESS}

    job.do("release")
    check_every_hang(job, job.inspect)
    check_that_the_daemon_names_a_stall(node, job)
