"""Real processes with queues laid out as HIP does it, for `inspect` and the collector `rings`."""

import contextlib
import resource

from harness import WAVEGAUGE, require_tool, run
from harness.hip import hip_process


def kfd_processes(root):
    return sorted(root.glob("sys/class/kfd/kfd/proc/*"))


@contextlib.contextmanager
def made_real(root, directory, *steps):
    """Gives a KFD process of a simulated tree the memory of a real one that has its queues."""
    queues = [queue for queue in directory.glob("queues/*") if (queue / "type").read_text() == "0"]
    with hip_process(*steps, f"gpu={(queues[0] / 'gpuid').read_text()}",
                     f"queues={len(queues)}") as process:
        for name in "maps", "pagemap", "mem":
            link = root / "proc" / directory.name / name
            link.unlink(missing_ok=True)
            link.symlink_to(f"/proc/{process.pid}/{name}")
        yield process


@contextlib.contextmanager
def all_in_a_collective(root):
    """Yields the number of processes."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        yield len([stack.enter_context(made_real(root, directory, "collective"))
                   for directory in kfd_processes(root)])


def cpu_milliseconds(command, expected):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = run(*command).stdout
    assert expected in output, output
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000


def time_inspect_and_gdb(root, rounds):
    """The CPU time of both, for each round. The search meets every mapping before the queues."""
    directory = kfd_processes(root)[0]
    inspect = [WAVEGAUGE, "inspect", f"--path.rootfs={root}", directory.name]
    gdb = [require_tool("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off",
           "-ex", "thread apply all bt"]
    with made_real(root, directory, "crowd", "collective", "event") as job:
        return [(cpu_milliseconds(inspect, "ncclDevKernel"),
                 cpu_milliseconds([*gdb, "-p", job.pid], " main (")) for _ in range(rounds)]
