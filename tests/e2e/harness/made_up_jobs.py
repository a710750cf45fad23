"""Series of jobs whose ranks go through given states, and of the objects that own their pods."""

import collections
import dataclasses
import json

# The daemon takes this long to call a rank waiting, and stalled. It then counts from the start.
WAITING_AFTER, STALLED_AFTER = 5, 20


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(text)}" for key, text in labels.items()) + "}"


@dataclasses.dataclass
class Rank:
    """`story` maps the second at which each state begins to that state.

    Other than the daemon's, the states are "spinning" (stalled without a backlog), "ended"
    (without a process) and "silent" (scrapes of the node fail). A rank works until then.
    """

    node: int
    gpu: int
    story: dict
    kind: str = "slurm"
    id: str = "4242"

    @property
    def place(self):
        return {"job": "wavegauge", "instance": f"n{self.node}", "gpu": f"0000:{self.gpu}5:00.0"}

    @property
    def labels(self):
        return {**self.place, "gpu_partition": "0", "workload_kind": self.kind,
                "workload_id": self.id}

    def scrape(self, second):
        """Yields the name, further labels and value of each of its series."""
        story = sorted({0: "working", **self.story}.items())
        spells = [(state, min(end, second) - start)
                  for (start, state), (end, _) in zip(story, [*story[1:], (second, "")])
                  if start <= second]
        state, age = spells[-1]
        if state == "silent":
            return

        stalls = [seconds for name, seconds in spells
                  if name in ("stalled", "spinning") and seconds >= STALLED_AFTER]
        if stalls:
            yield "workload_state_seconds_total", {"state": "stalled"}, sum(stalls)
        yield "workload_processes", {}, int(state != "ended")
        yield "workload_backlog_packets", {}, 12 * (state in ("working", "waiting", "stalled"))
        if state in ("stalled", "spinning"):
            state = ("stalled" if age >= STALLED_AFTER else
                     "waiting" if age >= WAITING_AFTER else "working")
        if state != "ended":
            yield "workload_state", {"state": state}, 1


def input_series(ranks, interval, seconds):
    """The ranks' series as promtool takes them. Each node's samples are of a different age."""
    count = seconds // interval + 1
    series = collections.defaultdict(dict)
    for rank in ranks:
        for index in range(count):
            second = max(index * interval - rank.node * 7 % interval, 0)
            for name, labels, value in rank.scrape(second):
                series[selector(f"wavegauge_{name}", {**rank.labels, **labels})][index] = value

    return [{"series": name, "values": " ".join(
        str(values.get(index, "stale" if index - 1 in values else "_")) for index in range(count))}
        for name, values in series.items()]


def pod_uid(number):
    return f"{number:08x}-1f2e-4d3c-8b4a-5a6978879605"


def owners(kind, pods, name="llama", first_uid=0):
    """The names of a job's pods, and the series that kube-state-metrics has of their owners."""
    def job(index):
        return f"{name}-workers-{index // 4}"

    pod, owner_kind, owner = {
        "PyTorchJob": (lambda i: f"{name}-worker-{i}", "PyTorchJob", lambda i: name),
        "RayCluster": (lambda i: f"{name}-gpu-worker-x7k2{i}", "RayCluster", lambda i: name),
        "JobSet": (lambda i: f"{job(i)}-{i % 4}-x7k2p", "Job", job),
        "Job": (lambda i: f"{name}-{i}-x7k2p", "Job", lambda i: name),
        "LeaderWorkerSet": (lambda i: f"{name}-0-{i}" if i else f"{name}-0", "StatefulSet",
                            lambda i: f"{name}-0" if i else name),
        "plain Job": (lambda i: f"{name}-7-x7k2{i}", "Job", lambda i: f"{name}-7"),
        "StatefulSet": (lambda i: f"{name}-{i}", "StatefulSet", lambda i: name),
        "unknown": (lambda i: f"{name}-{i}", "", lambda i: ""),
        "Deployment": (lambda i: f"{name}-5d8f7-x7k2{i}", "ReplicaSet", lambda i: f"{name}-5d8f7"),
    }[kind]
    common = {"job": "kube-state-metrics", "instance": "ksm:8080", "namespace": "ml",
              "owner_is_controller": "true"}
    series = [("kube_pod_owner", {**common, "pod": pod(i), "uid": pod_uid(first_uid + i),
                                  "owner_kind": owner_kind, "owner_name": owner(i)})
              for i in range(pods)]
    if kind == "JobSet":
        series += [("kube_job_owner", {**common, "job_name": job(i), "owner_kind": "JobSet",
                                       "owner_name": name}) for i in range(0, pods, 4)]
    return [pod(i) for i in range(pods)], series
