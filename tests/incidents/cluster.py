"""One healthy job on simulated nodes, drawn from a seed. The catalogue has things happen to it.

Times are seconds from the start of the watch. Nothing here knows how the diagnosis decides.
"""

import dataclasses
import json
import random
import re
import uuid

from harness import SOURCE_DIR
from harness.made_up_jobs import owners

FOR_EVER = 10**6
OWNERS = ["PyTorchJob", "RayCluster", "JobSet", "Job", "LeaderWorkerSet"]

# Each is nodes, and GPUs on a node. Small jobs are the harder ones, as a rank has fewer peers.
SHAPES = {(2, 1): 3, (2, 2): 6, (3, 1): 4, (3, 2): 4, (4, 1): 4, (1, 4): 2, (2, 4): 2, (8, 1): 2,
          (2, 8): 1, (4, 4): 1}
SIGHTS = {"registers": 9, "both": 3, "rings": 5, "neither": 3}

SIM = {name: number
       for body in re.findall(r"(?s)enum \w+ \{(.*?)\}", re.sub(
           r"(?s)/\*.*?\*/", "", (SOURCE_DIR / "sim/scenario.h").read_text()))
       for number, name in enumerate(re.findall(r"WG_SIM_(\w+)", body))}


def span(start, seconds=FOR_EVER, every=0):
    return [round(1000 * each) for each in (start, seconds, every)]


def address_of(gpu):
    return f"0000:{5 + 16 * gpu:02x}:00.0"


@dataclasses.dataclass(frozen=True)
class Fact:
    """A cause that is true of the job. A part that is None may be anything, and "" means none."""

    cause: str
    instance: str = None
    gpu: str = None
    host_state: str = None

    def covers(self, stated):
        return all(value in (None, stated.get(key) or "") for key, value in vars(self).items())


class Node:
    def __init__(self, job, index, gpus):
        self.instance = f"node-{job.seed}-{index}:10075"
        self.scrape_phase = job.draw.randrange(15)
        self.sight = job.sight
        self.away = None
        self.dies = FOR_EVER
        self.gpus = [{"chip": SIM[job.chip], "phases": []} for _ in range(gpus)]
        self.processes, self.allocations = [], []
        self.scenario = {"kernel": SIM[job.kernel], "read_pointer": SIM[job.read_pointer],
                         "gpus": self.gpus, "events": [], "numa_balancing": job.seed % 5 == 0,
                         "rdma_ports": [{"device": "mlx5_0"}, {"device": "mlx5_1"},
                                        {"device": "mlx5_2", "uncabled": True}]}

    @property
    def has_rings(self):
        return self.sight in ("rings", "both")

    def plan(self):
        scenario = {**self.scenario, "no_debugfs": self.sight in ("rings", "neither"),
                    "no_ptrace": not self.has_rings}
        return {"scenario": scenario, "processes": self.processes, "allocations": self.allocations}

    def fact(self, cause):
        return Fact(cause, self.instance)


class Rank:
    """A process with one GPU. Its methods take times of the watch, not of the process."""

    def __init__(self, job, node, index, number, start, names):
        self.job, self.node, self.index, self.number, self.start = job, node, index, number, start
        self.address = address_of(index)
        self.pod_name = names["pod"].split("_")[1] if "pod" in names else None
        self.gpu = node.gpus[index]
        self.gpu["busy"] = job.busy
        self.gpu["phases"].append({"span": span(0, start)})
        self.work = {"kind": SIM["COMPUTE"], "gpu": index, "load": job.load, "swing": 0.3,
                     "backlog_packets": job.backlog, "packets_per_second": job.pace,
                     "vram_bytes": 40 << 30, "phases": []}

        # A process has more streams than it keeps busy.
        self.process = {"pid": 7000 + number, "uid": 1000, "life": span(start), **names,
                        "first_rank": number + 1, "host": [],
                        "work": [self.work, {"kind": SIM["COMPUTE"], "gpu": index}]}
        node.processes.append(self.process)

    def fact(self, cause, host_state=None):
        return Fact(cause, self.node.instance, self.address, host_state)

    def phase(self, when, work, sensors):
        self.work["phases"].append({"span": span(when[0] - self.start, *when[1:]), **work})
        self.gpu["phases"].append({"span": span(*when), **sensors})

    def on_host(self, doing, *when):
        if when[1:2] != (0,):
            self.process["host"].append({"what": SIM[f"HOST_{doing}"],
                                         "span": span(when[0] - self.start, *when[1:])})

    def rests(self, *when):
        """Its queues are empty."""
        self.phase(when, {}, {})
        self.job.true.add(self.fact("idle"))

    def is_late_by(self, cause, host_state=None):
        """The others wait for it, and a report may say so while they do."""
        self.job.true.add(self.fact(cause, host_state))

    def spins(self, *when, load=None, backlog=None):
        """A kernel polls a flag, so the GPU reads fully busy at little power. By default it is a
        collective, behind which the host has queued more."""
        backlog = backlog or max(self.job.backlog + self.job.draw.randint(-2, 2), 1)
        load = load or self.job.collective_loads[self.number % len(self.job.collective_loads)]
        self.phase(when, {"load": load, "backlog_packets": backlog}, {"busy": 1, "spinning": True})
        self.job.true.update([self.fact("stalled"), Fact("stalled", gpu="")])

    def runs_one_kernel(self, *when):
        self.is_late_by("waiting")
        self.is_late_by("working")
        self.phase(when, {"load": self.job.load, "backlog_packets": self.job.draw.randint(1, 4)},
                   {"busy": 1})

    def ends(self, time):
        self.process["life"] = span(self.start, time - self.start)
        for phases, origin in (self.work["phases"], self.start), (self.gpu["phases"], 0):
            for phase in phases:
                begin, length, _ = phase["span"]
                phase["span"][1] = min(length, round(1000 * (time - origin)) - begin)
        self.gpu["phases"].append({"span": span(time)})
        self.job.true.add(self.fact("idle"))

    def ails(self, ailment, *when):
        self.gpu.update(ailment=SIM[ailment], ailing=span(*when))

    def logs(self, message, time):
        self.node.scenario["events"].append({"message": SIM[f"LOG_{message}"], "gpu": self.index,
                                             "pid": self.process["pid"], "at_ms": 1000 * time})


class Job:
    """`planted` has the causes that may lead its report, and `true` all that may be said of it.
    `beside` has what is true of its nodes, and does not concern it."""

    def __init__(self, seed, owner=None):
        self.seed = seed
        self.draw = draw = random.Random(seed)
        self.shape = draw.choices(list(SHAPES), SHAPES.values())[0]
        self.sight = draw.choices(list(SIGHTS), SIGHTS.values())[0]
        self.owner = owner or draw.choice([None] * 7 + OWNERS)
        self.chip, self.kernel = draw.choice([
            ("MI300X", "LINUX_7_3"), ("MI300X", "LINUX_7_3"), ("MI355X", "LINUX_7_3"),
            ("MI300X", "LINUX_6_12"), ("MI210", "LINUX_6_12")])
        self.read_pointer = draw.choice(["STAYS_AT_KERNEL", "PASSES_KERNEL", "STOPS_INSIDE_PACKET"])
        self.has_allocations = draw.random() < 0.7

        self.busy, self.load = draw.uniform(0.7, 1), draw.uniform(0.15, 0.8)
        self.pace, self.backlog = draw.randint(50, 3000), draw.randint(2, 40)

        # RCCL gives a collective 8 to 112 workgroups. Ranks may wait in different ones.
        self.collective_loads = [draw.uniform(0.003, 0.05) for _ in range(draw.choice([1, 1, 2]))]

        self.start = draw.randint(15, 30)
        self.onset = self.start + draw.randint(60, 150)
        self.end = self.onset + draw.randint(240, 330)
        self.hang = None
        self.scare = None  # when a healthy job looks most like a hung one
        self.is_asked_about_late = False
        self.planted, self.true, self.beside = [], set(), set()
        self.nodes, self.ranks, self.owner_series = [], [], []

    def launch(self, start, nodes=None):
        """Starts the ranks, on new nodes unless some are given. Each first loads its data."""
        count, gpus = self.shape
        nodes = nodes or [Node(self, len(self.nodes) + index, gpus) for index in range(count)]
        self.nodes += [node for node in nodes if node not in self.nodes]

        # A pod has a node's GPUs, or one of them.
        per_task = 1 if count == 1 or count * gpus <= 8 and self.draw.random() < 0.3 else gpus
        names = self.name_tasks(count * gpus // per_task, start)
        self.ranks = []
        for number in range(count * gpus):
            node, (own, file) = nodes[number // gpus], names[number // per_task]
            rank = Rank(self, node, number % gpus, number, start + self.draw.randint(0, 3), own)
            self.ranks.append(rank)
            self.allocate(rank, file, start)

        if self.draw.random() < 0.4:
            for rank in self.ranks:
                rank.gpu["throttled"] = span(start + 10, self.draw.uniform(3, 6), 20)
                self.true.add(rank.fact("throttled"))

    def name_tasks(self, count, start):
        """For each Slurm task or pod, returns the names of its processes and its allocation."""
        if not self.owner:
            self.name = str(self.seed)
            cgroup = f"/system.slice/slurmstepd.scope/job_{self.seed}/step_0/user/task_0"
            file = {"workload_kind": "slurm", "workload_id": self.name, "user": "ada"}
            return [({"cgroup": cgroup}, file)] * count

        pods, series = owners(self.owner, count, f"train{self.seed}")
        uids = {pod: str(uuid.UUID(int=self.draw.getrandbits(128), version=4)) for pod in pods}
        for name, labels in series:
            uid = {"uid": uids[labels["pod"]]} if "pod" in labels else {}
            self.owner_series.append(({"__name__": name, **labels, **uid}, [start - 10, FOR_EVER]))
        self.name = f"ml/{self.draw.choice(pods)}"
        return [({"cgroup": f"/kubepods/burstable/pod{uid}/{'c' * 64}", "pod": f"ml_{pod}_{uid}"},
                 {"workload_kind": "pod", "workload_id": uid, "pod_namespace": "ml",
                  "pod_name": pod}) for pod, uid in uids.items()]

    def allocate(self, rank, file, start):
        if not self.has_allocations:
            return

        name, life = f"{file['workload_id']}.json", span(start - 2)
        files = rank.node.allocations
        devices = [rank.address]
        if files and (files[-1]["name"], files[-1]["life"]) == (name, life):
            devices += json.loads(files.pop()["text"])["devices"]
        files.append({"name": name, "life": life,
                      "text": json.dumps({"version": 1, **file, "devices": devices})})

    def finish(self, time):
        """Ends the ranks that are left, and then gives up the allocation."""
        for rank in self.ranks:
            if rank.process["life"] == span(rank.start):
                rank.ends(time - self.draw.randint(0, 3))
            for file in rank.node.allocations:
                file["life"][1] = min(file["life"][1], 1000 * (time + 2) - file["life"][0])
        for _, life in self.owner_series:
            life[1] = min(life[1], time + 20)

    def any_rank(self):
        return self.draw.choice(self.ranks)

    def in_cgroup_of(self, rank):
        """Slurm gives each task a cgroup, but the ranks of a pod share one."""
        return [other for other in self.ranks
                if other is rank or rank.pod_name and other.pod_name == rank.pod_name]

    def others(self, *ranks):
        return [rank for rank in self.ranks if rank not in ranks]

    def wait_for(self, ranks, time, seconds=FOR_EVER):
        """The other ranks reach their next collective within a step, and stay in it."""
        for rank in self.others(*ranks):
            lag = self.draw.uniform(0, 2)
            rank.spins(time + lag, seconds - lag)
            if self.draw.random() < 0.5:
                rank.on_host("SLEEPS", time + lag, seconds - lag)
