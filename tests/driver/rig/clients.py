"""The processes that use the GPUs. Each remembers what it did, which is the truth to hold to."""

import dataclasses
import functools
import itertools
import re

from .guest import GuestError

NUMBERS = itertools.count(1)


class Process:
    """A program in a Slurm job's cgroup that answers each line of its input with one of its own."""

    def __init__(self, guest, job, command, confinement=None):
        self.guest = guest
        self.job = job
        self.pipes = pipes = f"/run/client-{next(NUMBERS)}"
        cgroup = f"/sys/fs/cgroup/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0"

        # It holds both pipes open at both ends, so that it outlasts each command.
        self.report = self._answer(f"""
            mkdir -p {cgroup} && mkfifo {pipes}.in {pipes}.out && exec 3<>{pipes}.out || exit
            (echo 0 >{cgroup}/cgroup.procs && {confinement or ":"} && exec {command}) \\
                <>{pipes}.in >&3 2>{pipes}.errors &
            pid=$!""")
        self.pid = self.report["pid"]

    def _answer(self, command):
        """The command sets $pid, and opens the answers as descriptor 3.

        A read that times out loses what it has, so only the first character is read that way.
        """
        line = self.guest.run(f"""{command}
            until read -r -n 1 -t 10 line <&3 || [ ! -d /proc/$pid ]; do :; done
            [ -n "$line" ] && read -r rest <&3 && line=$line$rest
            echo "${{line:-$(cat {self.pipes}.errors)}}"
            """)
        if not line.startswith("ok"):
            raise GuestError(f"{command}\ngave: {line}")
        return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)}

    def step(self, line):
        self._answer(f"pid={self.pid}; exec 3<>{self.pipes}.out; echo {line} 1<>{self.pipes}.in")

    @functools.cached_property
    def pasid(self):
        """Older kernels give it one of its own. Newer ones use that of its render node."""
        own = int(self.guest.run(f"cat /sys/class/kfd/kfd/proc/{self.pid}/pasid"))
        return own or int(self.guest.run(f"grep -h ^pasid: /proc/{self.pid}/fdinfo/*").split()[1])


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

    def __init__(self, guest, job, partition, work, confinement=None):
        options = " ".join(f"{key}={value}" for key, value in vars(work).items() if value)
        super().__init__(guest, job, f"kfdclient node={partition.node} {options}", confinement)
        self.confined = bool(confinement)
        self.partition = partition
        self.queues = {kind: self.report[kind] for kind in QUEUE_KINDS}
        self.work = dataclasses.replace(work, **self.queues)
        self.vram_bytes = self.report["vram_bytes"]
        self.released = self.paused = self.ever_evicted = False

    def release(self):
        self.step("release")
        self.released = True

    def pause(self):
        self.paused = self.ever_evicted = True
        self.step("pause")

    def resume(self):
        self.step("resume")
        self.paused = False

    def destroy_queues(self):
        self.step("destroy")
        self.queues = dict.fromkeys(QUEUE_KINDS, 0)
