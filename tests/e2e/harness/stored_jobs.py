"""Jobs over many simulated nodes, as blocks that Prometheus serves."""

import functools
import re

from .rules import metric_names
from .support import BUILD_DIR, SOURCE_DIR, require_tool, run

# As in play_rank.c.
START_SECONDS, HANG_SECONDS = 30, 240
ODD_PLACE = {"gpu": "0000:55:00.0", "gpu_partition": 0}
ODD_PID = 7005

ODD_NODE = 3
PEERS = {"healthy": "healthy", "throttled": "healthy", "waiting": "waiting",
         "stuck_on_host": "waiting", "spinning": "waiting"}

SOURCE = "".join(path.read_text() for path in (SOURCE_DIR / "cli/clients/job").glob("*.c"))
ASKED_FOR = metric_names(SOURCE) | {"wavegauge_workload_job_info"} | {
    f"wavegauge_workload_{name}" for name in re.findall(r'(?:OWN|GROWTH)\("(\w+)"\)', SOURCE)}


@functools.cache
def play(role, step, seconds, names):
    """For each scrape, the text of the series with these names, open for a label and a time."""
    output = run(BUILD_DIR / "tests/e2e/play_rank", role, step, seconds, timeout=600).stdout
    rows = [re.findall(r"(?m)^(\w+)(?:\{(.*)\})? (\S+)$", text) for text in output.split("# EOF\n")]
    return ["".join(f"{name}{{{labels}{labels and ','}@target}} {value} @time\n"
                    for name, labels, value in scrape if name in names) for scrape in rows[:-1]]


def instance(job, node):
    return f"node-{job}-{node:02}.example:10075"


class StoredJobs:
    """Collects jobs that begin at `origin` + START_SECONDS. Only what is asked for is stored."""

    def __init__(self, directory, origin, step, seconds, more_names=()):
        self.directory, self.origin, self.step, self.seconds = directory, origin, step, seconds
        self.names = frozenset(ASKED_FOR | set(more_names))
        self.file = open(directory / "scrapes.txt", "w")
        self.samples = 0

    def add(self, job, role, nodes, missed=()):
        """One node has the role, and the others are its peers. The first lacks `missed` scrapes."""
        for node in range(nodes):
            scrapes = play(role if node == ODD_NODE else PEERS[role], self.step, self.seconds,
                           self.names)
            target = f'instance="{instance(job, node)}",job="wavegauge"'
            for index, text in enumerate(scrapes):
                if node > 0 or index not in missed:
                    time = self.origin + (index + 1) * self.step + node % self.step
                    self.file.write(text.replace('_id="4242', f'_id="{job}')
                                    .replace("@target", target).replace("@time", str(time)))
                    self.samples += text.count("\n")

    def store(self):
        """Returns Prometheus's data directory."""
        with self.file:
            self.file.write("# EOF\n")
        run(require_tool("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--quiet",
            "--max-block-duration=48h", self.file.name, self.directory / "data", timeout=1800)
        return self.directory / "data"
