"""Says which of wavegauge's assumptions hold on this machine's GPU, and packs the evidence.

Usage: trial.py WAVEGAUGE HIPCLIENT ARCHIVE
Exits with 1 if an assumption does not hold, and with 2 if the trial could not be finished.
"""

import json
import os
import pathlib
import subprocess
import sys
import tarfile
import tempfile
import time

from hangs import HANGS, WAIT, positions
from programs import Client, Daemon, Failure, output_of

KFD_PROCESSES = pathlib.Path("/sys/class/kfd/kfd/proc")
VERDICTS = {True: "holds", False: "DIFFERS", None: "not seen"}

# A stall is raised after 20 s, and its second sign must have lasted for 10 s.
STALL_SECONDS = 45

# A collective of RCCL's spins in about this many.
WORKGROUPS = 64


def row(rows, **fields):
    return next((each for each in rows if fields.items() <= each.items()), {})


def shown(value, form="{:g}"):
    return "unknown" if value is None else form.format(value)


class Trial:
    """Its lines go to the terminal, and with the other evidence into `directory`."""

    def __init__(self, wavegauge, client, directory):
        self.wavegauge = wavegauge
        self.client = client
        self.directory = directory
        self.gpu = None
        self.differs = False

    def say(self, line):
        print(line, flush=True)
        with open(self.directory / "report.txt", "a") as report:
            print(line, file=report)

    def judge(self, assumption, holds, evidence):
        """`holds` is None for what could not be read."""
        self.differs |= holds is False
        self.say(f"{VERDICTS[holds]:9} {assumption}: {evidence}")

    def inspect(self, *options):
        process = row(json.loads(output_of(self.wavegauge, "inspect", "--format=json", *options,
                                           str(self.client.pid)))["processes"], pid=self.client.pid)
        with open(self.directory / "queues.jsonl", "a") as file:
            print(json.dumps(process["queues"]), file=file)
        return process

    def dump(self):
        """The client and its GPU as the default options show them, which read no job's memory."""
        snapshot = json.loads(output_of(self.wavegauge, "dump", "--format=json"))
        process = max((each for each in snapshot["processes"] if each["pid"] == self.client.pid),
                      key=lambda each: (each["queues"] or {}).get("compute") or 0, default=None)
        if not process:
            raise Failure("the driver does not list the client; run this outside any container")
        return process, row(snapshot["gpus"], gpu=process["gpu"])

    def judge_reading(self, assumption, value, holds, evidence, gpu, collector):
        if value is None:
            reason = row(gpu["collectors"], collector=collector).get("reason")
            self.judge(assumption, None, reason or f"the collector {collector} gave no value")
        else:
            self.judge(assumption, holds(value), evidence.format(value))

    def at_rest(self):
        version = self.client.hip_version()
        self.client.do("streams", "work")
        process, self.gpu = self.dump()
        self.say(f"{self.gpu['model'] or 'A GPU'} ({self.gpu['architecture']}), "
                 f"Linux {os.uname().release}, HIP {version}")

        found = self.inspect()
        self.judge("every queue is found", found["missing_queues"] == 0,
                   found["problem"] or f"{len(found['queues'])} of {process['queues']['compute']}")
        self.judge_reading("idle queues have no backlog", found["backlog_packets"],
                           lambda packets: packets == 0, "{} packets", self.gpu, "rings")
        self.judge_reading("idle queues have no waves", process["waves_in_flight"],
                           lambda waves: waves == 0, "{:g} waves", self.gpu, "waves")

    def in_hang(self, name, steps, expected):
        self.client.do(*steps)
        found, (process, gpu) = self.inspect(), self.dump()
        near = any(queue["near"] for queue in found["queues"])
        self.judge(f"{name} is named", positions(found) == expected, found["problem"] or (
            "; ".join(sorted(f"{'at or near' if near else 'in'} {kernel}" if kernel
                             else f"waits for {other}" for kernel, other in positions(found)))
            or "no packet waits"))
        self.judge_reading(f"in {name}, the register agrees with the index in memory",
                           process["backlog_packets"],
                           lambda packets: packets == found["backlog_packets"],
                           f"{{:g}} and {shown(found['backlog_packets'])} packets", gpu, "hqd")

        in_kernel = any(kernel for kernel, _ in expected)
        self.judge_reading(f"{name} has {'' if in_kernel else 'no '}waves",
                           process["waves_in_flight"], lambda waves: (waves > 0) == in_kernel,
                           "{:g} waves", gpu, "waves")
        self.client.do("release")

    def evicted_ms(self):
        return sum(int(file.read_text())
                   for file in KFD_PROCESSES.glob(f"{self.client.pid}/stats_*/evicted_ms"))

    def at_work(self):
        self.client.do("busy")
        before = self.evicted_ms()
        first, last = (sum(queue["read_index"] or 0 for queue in self.inspect(*options)["queues"])
                       for options in ([], ["--sample=1s"]))
        evicted = self.evicted_ms() - before
        self.judge("the read index follows work", last > first, f"{last - first} packets")
        self.judge("looking evicts nothing", evicted == 0, f"{evicted} ms")
        self.client.do("release")

    def in_long_hang(self):
        self.client.do(f"spin {WORKGROUPS}", "sync")
        deadline = time.monotonic() + STALL_SECONDS
        with Daemon(self.wavegauge) as daemon:
            while True:
                time.sleep(5)
                snapshot = daemon.snapshot()
                stall = row(snapshot["findings"], finding="stalled")
                if stall or time.monotonic() > deadline:
                    break

        gpu = row(snapshot["gpus"], gpu=self.gpu["gpu"])
        self.judge("a spinning kernel is called stalled, by name", WAIT in stall.get("summary", ""),
                   f"{shown(gpu['power_watts'])} W of {shown(gpu['power_cap_watts'])}, "
                   f"{shown(self.gpu['power_watts'])} at rest; "
                   f"memory {shown(gpu['memory_busy_ratio'], '{:.0%}')} busy")
        output_of(self.wavegauge, "capture", "--collector.rings", str(self.directory / "capture"))
        self.client.do("release")

    def run(self):
        """Returns the exit status."""
        try:
            self.at_rest()
            for name, (steps, expected) in HANGS.items():
                self.in_hang(name, steps, expected)
            self.at_work()
            self.in_long_hang()
        except (Failure, OSError, subprocess.TimeoutExpired) as error:
            self.say(f"The trial stopped: {error}")
            return 2
        return int(self.differs)


def as_nobody(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(wavegauge, hipclient, archive):
    if users := sorted({queue.parts[-3] for queue in KFD_PROCESSES.glob("*/queues/*")}):
        print(f"This needs a machine that you can spare, and pid {', '.join(users)} uses a GPU.",
              file=sys.stderr)
        return 2

    with tempfile.TemporaryDirectory() as directory, Client(hipclient) as client:
        status = Trial(wavegauge, client, pathlib.Path(directory)).run()
        with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
            packed.add(directory, "wavegauge-trial", filter=as_nobody)
    print(f"Please send us {archive}, whatever it says. It names no host, user or serial number.")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
