"""The processes that use the GPUs. Each remembers what it did, which is the truth to hold to."""

import dataclasses
import itertools
import re

from .guest import GuestError

NUMBERS = itertools.count(1)


class Process:
    """A program in a Slurm job's cgroup that answers each line of its input with one of its own."""

    def __init__(self, guest, job, command, prelude=":"):
        self.guest = guest
        self.job = job
        self.pipes = f"/run/client-{next(NUMBERS)}"
        cgroup = f"/sys/fs/cgroup/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0"

        # It holds both pipes open at both ends, so that it outlasts each command.
        self.report = self._answer(
            f"mkdir -p {cgroup} && mkfifo {self.pipes}.in {self.pipes}.out || exit\n"
            f"exec 3<>{self.pipes}.out\n"
            f"(echo 0 >{cgroup}/cgroup.procs && {prelude} && exec {command}) "
            f"<>{self.pipes}.in >&3 2>&3 &")
        self.pid = self.report["pid"]

    def _answer(self, command):
        limit = self.guest.command_limit // 2
        line = self.guest.run(f'{command}\nread -r -t {limit} line <&3; echo "$line"')
        if not line.startswith("ok"):
            raise GuestError(f"{command}\ngave: {line}")
        return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)}

    def step(self, line):
        self._answer(f"exec 3<>{self.pipes}.out; echo {line} 1<>{self.pipes}.in")

    def pasids(self):
        """Those of its open render nodes. The daemon's unit cannot read these files."""
        fdinfo = self.guest.run(f"cat /proc/{self.pid}/fdinfo/*")
        return [int(pasid) for pasid in re.findall(r"^pasid:\s+(\d+)", fdinfo, re.MULTILINE)]


@dataclasses.dataclass
class Work:
    """kfdclient's options, which guest/kfdclient.c explains."""

    vram: int = 0
    aql: int = 0
    pm4: int = 0
    inactive: int = 0
    waves: int = 0
    ms: int = 0
    backlog: int = 0
    sdma: int = 0
    xgmi: int = 0
    sdma_done: int = 0
    sdma_us: int = 0
    sdma_waiting: int = 0
    copy_first: int = 0
    gws: int = 0
    xnack: int = 0
    secondary: int = 0


QUEUE_KINDS = ("aql", "pm4", "inactive", "sdma", "xgmi")


class Client(Process):
    """A kfdclient. `work` has the queues that it got, and `queues` those that it still has."""

    def __init__(self, guest, job, partition, work, prelude=":"):
        options = " ".join(f"{key}={value}" for key, value in vars(work).items() if value)
        super().__init__(guest, job, f"kfdclient node={partition.node} {options}", prelude)
        self.partition = partition
        self.queues = {kind: self.report[kind] for kind in QUEUE_KINDS}
        self.work = dataclasses.replace(work, **self.queues)
        self.vram_bytes = self.report["vram_bytes"]
        self.released = self.paused = self.ever_evicted = False
        self.pasid = self._find_pasid()

    def _find_pasid(self):
        """Older kernels give a process one of its own; newer ones use its address space's."""
        own = int(self.guest.run(f"cat /sys/class/kfd/kfd/proc/{self.pid}/pasid"))
        return own or self.pasids()[0]

    def release(self):
        self.step("release")
        self.released = True

    def pause(self):
        self.paused = self.ever_evicted = True
        self.step("pause")

    def resume(self):
        self.step("resume")
        self.paused = False

    def drop_pinned_page(self):
        self.ever_evicted = True
        self.step("touch")

    def destroy_queues(self):
        self.step("destroy")
        self.queues = dict.fromkeys(QUEUE_KINDS, 0)
