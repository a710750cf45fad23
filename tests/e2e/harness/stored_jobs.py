"""Jobs over many simulated nodes, as Prometheus would have stored them."""

import functools
import re

from .history import History, transpose
from .made_up_jobs import owners, pod_uid
from .rules import RULE_FILES, metric_names
from .support import BUILD_DIR, SOURCE_DIR, run

# These are as in play_rank.c.
START_SECONDS, AFTERWARDS_SECONDS = 30, 60
ODD_PLACE = {"gpu": "0000:55:00.0", "gpu_partition": 0}
ODD_PID = 7005

ODD_NODE = 3
PEERS = {"healthy": "healthy", "throttled": "healthy", "waiting": "waiting",
         "stuck_on_host": "waiting", "spinning": "waiting"}

SOURCE = "".join(path.read_text() for part in ("job", "fleet", "prometheus")
                 for path in (SOURCE_DIR / "cli/clients" / part).iterdir())
FOR_COMMANDS = metric_names(SOURCE) | {"up"} | {
    f"wavegauge_workload_{name}" for name in re.findall(r'(?:OWN|GROWTH)\("(\w+)"\)', SOURCE)}
ASKED_FOR = FOR_COMMANDS | metric_names("".join(path.read_text() for path in RULE_FILES))


@functools.cache
def play(role, step, seconds, hang_seconds):
    """The series of one node that a rule or a command asks for."""
    output = run(BUILD_DIR / "tests/e2e/play_rank", role, step, seconds, hang_seconds, timeout=600)
    return [row for row in transpose(output.stdout) if row[0]["__name__"] in ASKED_FOR]


def instance(job, node):
    return f"node-{job}-{node:02}.example:10075"


def change_series(changes):
    """An `edit` for add_job. It maps (node, metric[, GPU]) to a value, or to new labels."""
    def edit(node, labels, values):
        name = labels["__name__"].removeprefix("wavegauge_")
        change = changes.get((node, name), changes.get((node, name, labels.get("gpu"))))
        if isinstance(change, dict):
            labels.update(change)
        elif change is not None:
            return [value and change for value in values]
        return values
    return edit


class StoredJobs(History):
    """Collects jobs, whose nodes are scraped every `step` seconds."""

    def __init__(self, step):
        super().__init__()
        self.step = step

    def add_finding(self, job, node, name, level, start, seconds, gpu=ODD_PLACE["gpu"]):
        """A finding about the hardware, which the simulated node itself does not have."""
        self.add({"__name__": "wavegauge_finding", "job": "wavegauge", "finding": name, "gpu": gpu,
                  "instance": instance(job, node), "subject": "hardware", "level": level},
                 start, self.step, [1] * (seconds // self.step) + [None])

    def add_job(self, job, role, nodes, start, seconds, hang_seconds=240, owner=None, edit=None):
        """The node ODD_NODE has the role, and the others are its peers.

        With an `owner` the job is a pod on each node. edit(node, labels, values) may change the
        labels, and returns the values to store.
        """
        origin = start - START_SECONDS + self.step
        count = (START_SECONDS + seconds + AFTERWARDS_SECONDS) // self.step
        first_uid = int(job) * 1000
        pods, owner_series = owners(owner or "Job", nodes, f"train-{job}", first_uid)
        for name, labels in owner_series if owner and owner != "unknown" else []:
            self.add({"__name__": name, **labels}, origin, self.step, [1] * count + [None])

        for node in range(nodes):
            target = {"job": "wavegauge", "instance": instance(job, node)}
            own_role = role if node == ODD_NODE else PEERS[role]
            played = play(own_role, self.step, seconds, hang_seconds)
            for labels, values in [*played, ({"__name__": "up"}, (1,) * count)]:
                labels = {**labels, **target}
                if "workload_id" in labels:
                    labels["workload_id"] = job
                    if "array_id" in labels:
                        labels["array_id"] = f"{job}_1"
                    if "alias" in labels:
                        labels["alias"] = f"s{job}"
                    if owner:
                        labels.update(workload_kind="pod", workload_id=pod_uid(first_uid + node))
                    if owner and labels["__name__"] == "wavegauge_workload_info":
                        labels.update(pod_namespace="ml", pod_name=pods[node])
                values = edit(node, labels, values) if edit else values
                if values:
                    self.add(labels, origin + node % 3, self.step, (*values, None))
