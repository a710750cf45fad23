"""Runs each command of the README and the task pages, and compares what it prints with the page.

A page's fixture sets up the node or cluster that the page talks about. It returns replacements,
which point the page's commands at that setting.
"""

import os
import re
import shlex
import time

import pytest

from harness import BUILD_DIR, SOURCE_DIR, WAVEGAUGE, Prometheus, run, run_wavegauge, wait_for
from harness.browser import Proxy
from harness.cards import write_files
from harness.manual import README, TASK_PAGES, examples, prose, shows
from harness.ranks import RankNode
from harness.stored_jobs import ODD_PLACE, StoredJobs, change_series
from harness.virtual_node import VirtualNode
from test_history import GPU, Node, need_root, troubles

PAGES = [README, *TASK_PAGES, SOURCE_DIR / "docs/troubleshooting.md"]

# These build, install or need a cluster. Each has the file and the function that run it.
RUN_ELSEWHERE = {
    "scripts/run": ("tests/systemd/test_install.py", "test_the_run_script_says_what_it_serves"),
    "scripts/test": (".ci/run", "stage_tests"),
    "scripts/package": ("tests/systemd/conftest.py", "packages"),
    r"sudo apt install \./build/packages/wavegauge_\*\.deb": (
        "tests/systemd/test_unit.py", "test_it_starts_on_installation_and_stops_cleanly"),
    "scripts/image|skopeo copy .*|helm (install|upgrade) .*": (
        "tests/cluster/kubernetes/test_cluster.py",
        "test_the_readmes_commands_lead_to_an_alert_that_names_the_node"),
}


def on_nodes(first, changes=()):
    """An `edit` for add_job that gives the nodes short names, and each rank its own number."""
    change = change_series(dict(changes))

    def edit(node, labels, values):
        labels["instance"] = f"node{first + node}:10075"
        if labels["__name__"] == "wavegauge_workload_rank":
            return [value if value is None else value + 8 * node for value in values]
        return change(node, labels, values)
    return edit


@pytest.fixture(scope="module")
def cluster():
    """Job 5001 hangs, job 5002 has a hot GPU, and two nodes of job 5003 are unlike the rest."""
    unlike = {(1, "gpu_power_cap_watts"): 450, (2, "gpu_pcie_lanes", ODD_PLACE["gpu"]): 8}
    stored, start = StoredJobs(30), int(time.time()) - 600
    stored.add_job("5001", "stuck_on_host", 4, start, 900, 780, edit=on_nodes(1))
    stored.add_job("5002", "throttled", 4, start, 900, 780, edit=on_nodes(5))
    stored.add_job("5003", "healthy", 4, start, 900, 780, edit=on_nodes(9, unlike))
    with Prometheus() as server:
        stored.send(server)
        yield {"http://prometheus:9090": f"{server.url} --prometheus.time={start + 600}"}


@pytest.fixture
def desk(tmp_path):
    """Stand-ins for python and torchrun start two ranks, which hang if the script is hangs.py."""
    (tmp_path / "python3").symlink_to(BUILD_DIR / "tests/e2e/play_hip")
    node = RankNode(tmp_path / "node", program=tmp_path / "python3")

    def launcher(seconds, *ranks):
        return "".join(f"sleep {seconds} | RANK={number} {rank} & "
                       for number, rank in enumerate(ranks)) + "wait"

    working = [node.rank(gpu, "busy", gib=60, units=240) for gpu in (0, 1)]
    hung = node.rank(2, "collective", "event", units=64), node.rank(3)
    write_files(tmp_path, {
        "python": f"#!/bin/sh\n{launcher(1, *working)}",
        "torchrun": f"#!/bin/sh\ncase $2 in hangs.py) {launcher(60, *hung)};; "
                    f"*) {launcher(8, *working)};; esac"})
    for name in "python", "torchrun":
        (tmp_path / name).chmod(0o755)
    with node.firmware():
        yield {"wavegauge (run|top)": rf"\g<0> {node.option}", "--kill-on-hang": r"\g<0>=12s"}


@pytest.fixture
def readme(desk, demo):
    return {**desk, "wavegauge check": rf"\g<0> --url={demo.url}"}


@pytest.fixture
def job_hangs(cluster):
    return {**cluster, "wavegauge inspect": r"\g<0> --demo.scenario=hang"}


@pytest.fixture
def job_is_slow(cluster):
    with VirtualNode(None, "oversubscription", 140) as node, Proxy(node) as proxy:
        node.get("/api/v1/gpus")  # The command would not wait for the scenario to be played.
        yield {**cluster, "wavegauge job 4242": rf"\g<0> --url={proxy.url}"}


@pytest.fixture
def gpu_keeps_failing(tmp_path):
    """The board has had uncorrectable errors in two boots."""
    need_root()
    node = Node(tmp_path)
    write_files(node.root / "sys/bus/pci/devices" / GPU, {"product_name": "AMD Instinct MI300X"})
    node.set(errors=2, serial="692412000123")
    with node.start():
        wait_for(node.saved_incidents, "the first incident")
    node.reboot(errors=5, serial="692412000123")
    with node.start() as daemon:
        wait_for(lambda: "repeat_failure" in troubles(daemon), "the second fault")
        yield {r"wavegauge \w+": rf"\g<0> --url=unix:{node.socket}"}


@pytest.fixture
def which_nodes_differ(cluster):
    return cluster


@pytest.fixture
def watch_my_run(desk):
    return desk


@pytest.fixture
def troubleshooting():
    return {"wavegauge capture": r"\g<0> --demo"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_prints_what_the_page_shows(page, request, tmp_path):
    replacements = {**request.getfixturevalue(page.stem.lower().replace("-", "_")),
                    r"^(sudo |build/release/)": ""}
    environment = {**os.environ, "PATH": f"{tmp_path}:{WAVEGAUGE.parent}:{os.environ['PATH']}"}
    status = 0

    for command, shown in examples(page):
        if any(re.fullmatch(listed, command) for listed in RUN_ELSEWHERE):
            continue
        for pattern, replacement in replacements.items():
            command = re.sub(pattern, replacement, command)
        assert command.split()[0] in ("wavegauge", "echo", "tar"), f"no test runs {command}"

        result = run("sh", "-c", f"(exit {status}); {command} 2>&1", check=False, cwd=tmp_path,
                     env=environment)
        status = result.returncode
        assert shows(shown, result.stdout) if shown else status == 0, (
            f"{command} exited with {status}, and printed:\n{result.stdout}")


@pytest.mark.parametrize("listed", RUN_ELSEWHERE)
def test_a_command_that_is_run_elsewhere_has_its_test(listed):
    file, function = RUN_ELSEWHERE[listed]
    assert any(re.fullmatch(listed, command) for command, _ in examples(README))
    assert re.search(rf"(?m)^(def )?{function}\(", (SOURCE_DIR / file).read_text())


def test_the_commands_within_sentences_have_valid_flags():
    spans = [span for page in PAGES for span in re.findall(r"`([^`]*)`", prose(page))]
    quoted = [span.partition("wavegauge ")[2] for span in spans if "wavegauge " in span]
    assert quoted
    for text in quoted:
        command, *words = shlex.split(text)
        assert run_wavegauge(command, "--help", *words).stdout.startswith("Usage")


@pytest.mark.parametrize("printed, is_shown", [
    ("rank 1 on 0000:05:00.0 waits   for 2m03s in f(int)\nmore\n124\n", True),
    ("rank 1 on 0000:05:00.0 works for 5s in f()\n124\n", False),
    ("rank 2 on 0000:05:00.0 waits for 5s in f()\n124\n", False),
    ("rank 1 on 0000:15:00.0 waits for 5s in f()\n124\n", False),
    ("rank 1 on 0000:05:00.0 waits for 5s in f()\n0\n", False),
    ("rank 1 on 0000:05:00.0 waits for 5s in f()\n124\nmore\n", False),
])
def test_only_numbers_that_vary_may_differ(printed, is_shown):
    assert shows("rank 1 on 0000:05:00.0 waits for 5s in f(...)\n...\n124\n", printed) == is_shown
