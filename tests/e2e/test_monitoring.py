"""Simulated nodes, Prometheus with the shipped rules, Alertmanager and a webhook.

One episode of oversubscription is played for the whole file, with the rules' minutes as seconds.
Queries are then asked about a moment within it, so they do not race the scenario.
"""

import contextlib
import dataclasses
import datetime
import json
import re
import urllib.parse

import pytest

from harness import SOURCE_DIR, Daemon, Prometheus, wait_for
from harness.alertmanager import Alertmanager, Webhook
from harness.boards import BOARDS, choices, interpolate, queries
from harness.manual import TASK_PAGES, blocks
from harness.rules import RULE_FILES, RULES_DIR, groups_of, hasten, metric_names, shipped_rules

SCENARIOS = ["demo", "stall", "eviction", "laptop", "gaudi", "cpx", "oversubscription"]
ALERT = "WavegaugeQueuesOversubscribed"
JOB = {"workload_kind": "slurm", "workload_id": "4242"}

OF_NODES = [rule["record"] for group in groups_of(RULES_DIR / "recording.yml")
            if group["name"] != "wavegauge-fleet" for rule in group["rules"]]

PLANTED_ELSEWHERE = {"Odd ranks", "Odd ranks of hung jobs", "Hung jobs", "Sick", "Silent",
                     "Unlike the rest"}

WINDOWS = {"__rate_interval": "10s", "__range": "20s"}

QUESTIONS = {f"{page.stem} {number}": query for page in TASK_PAGES
             for number, query in enumerate(blocks(page, "promql"), 1)}


def seconds(timestamp):
    return datetime.datetime.fromisoformat(timestamp).timestamp()


@dataclasses.dataclass
class Episode:
    nodes: dict
    prometheus: Prometheus
    webhook: Webhook
    firing: dict
    resolved: dict

    def query(self, expression):
        """Returns (labels, value) pairs, as of the episode's last seconds."""
        ended = seconds(self.resolved["endsAt"])
        arguments = urllib.parse.urlencode({"query": expression, "time": ended - 5})
        rows = self.prometheus.json(f"/api/v1/query?{arguments}")["data"]["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def label_values(self, series, label):
        return sorted({labels[label] for labels, _ in self.query(series) if label in labels})

    def answer(self, question, scenario):
        return [(labels, value) for labels, value in self.query(hasten(QUESTIONS[question]))
                if labels["instance"] == self.nodes[scenario].address]


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    directory = tmp_path_factory.mktemp("monitoring")
    for path in RULE_FILES:
        # The seconds that a rank must have been stalled are a duration too.
        text = re.sub(r"interval: \w+", "interval: 1s", hasten(path.read_text()))
        text = text.replace("offset 5s > 295", "offset 5s > 4")
        (directory / path.name).write_text(text)

    with contextlib.ExitStack() as running:
        webhook = running.enter_context(Webhook())
        alertmanager = running.enter_context(Alertmanager(webhook))
        discovery = {"files": [directory / "targets.json"], "refresh_interval": "1s"}
        prometheus = running.enter_context(Prometheus(
            rule_files=[directory / path.name for path in RULE_FILES],
            scrape={"file_sd_configs": [discovery]},
            config={"alerting": {"alertmanagers": [
                {"static_configs": [{"targets": [alertmanager.address]}]}]}}))

        # An alert that fires before Prometheus has found Alertmanager waits a minute to be resent.
        wait_for(lambda: prometheus.json("/api/v1/alertmanagers")["data"]["activeAlertmanagers"],
                 "Prometheus to find Alertmanager")
        nodes = {name: running.enter_context(Daemon("--demo", f"--demo.scenario={name}"))
                 for name in SCENARIOS}
        (directory / "targets.json").write_text(json.dumps(
            [{"targets": [node.address for node in nodes.values()], "labels": {"rack": "r1"}}]))

        wanted = {"alertname": ALERT, "instance": nodes["oversubscription"].address}
        firing = webhook.wait_for("firing", **wanted)
        resolved = webhook.wait_for("resolved", **wanted)
        yield Episode(nodes, prometheus, webhook, firing, resolved)


def test_webhook_learns_the_gpu_and_the_job_and_then_of_the_end(episode):
    node = episode.nodes["oversubscription"]
    (gpu,) = {event["gpu"] for event in node.json("/api/v1/events")["events"]
              if event["kind"] == "oversubscription"}

    for alert in episode.firing, episode.resolved:
        assert alert["labels"]["gpu"] == gpu
        assert alert["labels"]["rack"] == "r1"
        assert f"GPU {gpu} partition 0 on {node.address}" in alert["annotations"]["summary"]
        assert re.match(r"Workloads: slurm 4242 \(user \w+\), compute queues: \d+",
                        alert["annotations"]["description"])
    assert episode.resolved["fingerprint"] == episode.firing["fingerprint"]


@pytest.mark.parametrize("scenario, alert", [
    ("stall", "WavegaugeSuspectedStall"), ("eviction", "WavegaugeWorkloadEvicted")])
def test_alerts_on_a_workload_arrive_with_its_name(episode, scenario, alert):
    sent = episode.webhook.wait_for("firing", alertname=alert,
                                    instance=episode.nodes[scenario].address)
    name = "{workload_kind} {workload_id}".format(**sent["labels"])
    assert sent["annotations"]["description"].startswith(f"Workloads: {name} (")


@pytest.mark.parametrize("scenario", ["laptop", "gaudi", "cpx"])
def test_healthy_nodes_page_nobody(episode, scenario):
    """Later on, the Gaudi scenario has a reset."""
    sent = [alert["labels"] for alert in episode.webhook.alerts
            if seconds(alert["startsAt"]) < seconds(episode.resolved["endsAt"])]
    assert not [labels for labels in sent if labels["severity"] != "info"
                and labels["instance"] == episode.nodes[scenario].address]


def test_no_rule_or_template_failed(episode):
    counters = re.findall(r"(?m)^prometheus_(?:rule_evaluation|template_text_expansion)"
                          r"_failures_total\S* (\S+)$", episode.prometheus.get("/metrics").text)
    assert len(counters) > 1
    assert set(counters) == {"0"}


@pytest.mark.parametrize("name", OF_NODES)
def test_recording_rule_has_data(episode, name):
    assert episode.query(f'{name}{{rack="r1"}}')


def test_rules_dashboards_and_their_manuals_name_only_metrics_that_exist(episode):
    existing = set(episode.prometheus.json("/api/v1/label/__name__/values")["data"])
    existing |= set(shipped_rules("record"))
    existing |= metric_names((SOURCE_DIR / "docs/metrics.md").read_text())
    manuals = [SOURCE_DIR / f"docs/{name}.md" for name in ("alerts", "performance")] + TASK_PAGES

    assert not metric_names(json.dumps(BOARDS)) - existing
    for path in RULE_FILES + manuals:
        assert not metric_names(path.read_text()) - existing, path


def test_rules_know_all_labels_of_the_info_metrics_that_they_join(episode):
    """A label that is missing from an `ignoring` or `without` list breaks the match silently."""
    for name, rule in shipped_rules("alert").items():
        for metric in {metric for metric in metric_names(rule["expr"]) if metric.endswith("_info")}:
            labels = {label for labels, _ in episode.query(metric) for label in labels}
            own = labels - {"__name__", "job", "instance", "rack", "gpu"}
            assert own and own <= set(re.findall(r"\w+", rule["expr"])), f"{metric} in {name}"


@pytest.mark.parametrize("name", BOARDS)
def test_every_dashboard_query_returns_data(episode, name):
    """Other tests plant what these nodes lack. All of their workloads have an id."""
    def adapted(expression):
        without_id = "ALERTS" not in expression and 'workload_id=""' in expression
        expression = expression.replace(":1m]", ":1s]")
        return expression.replace('workload_id=""', 'workload_id!=""') if without_id else expression

    settings = list(choices(BOARDS[name], episode.label_values, WINDOWS))

    empty = [f"{title}: {expression}" for title, expression in queries(BOARDS[name])
             if title not in PLANTED_ELSEWHERE
             and not any(episode.query(interpolate(adapted(expression), values))
                         for values in settings)]
    assert not empty, "\n".join(empty)


def test_main_panel_stacks_the_job_above_the_budget(episode):
    (panel,) = [panel for panel in BOARDS["node"]["panels"] if panel.get("repeat") == "gpu"]
    stack, budget = [episode.query(interpolate(target["expr"], episode.firing["labels"]))
                     for target in panel["targets"]]

    assert panel["fieldConfig"]["defaults"]["custom"]["stacking"]["mode"] == "normal"
    assert sum(queues for _, queues in stack) > budget[0][1] == 24
    assert JOB.items() <= max(stack, key=lambda row: row[1])[0].items()


def test_fleet_and_idle_dashboards_read_no_raw_series():
    names = metric_names(json.dumps([BOARDS["fleet"], BOARDS["idle"]]))
    assert set(OF_NODES) - {"instance_workload:wavegauge_owner:info"} <= names
    assert names <= set(shipped_rules("record"))


@pytest.mark.parametrize("name", BOARDS)
def test_no_row_that_is_a_link_lacks_what_the_link_passes_on(episode, name):
    settings = list(choices(BOARDS[name], episode.label_values, WINDOWS))
    for panel in BOARDS[name]["panels"]:
        needed = set(re.findall(r"__data\.fields\.(\w+)", json.dumps(panel)))
        for target in panel["targets"] if needed else []:
            for values in settings:
                for labels, _ in episode.query(interpolate(target["expr"], values)):
                    assert needed <= set(labels), panel["title"]


def test_links_lead_to_dashboards_and_their_variables():
    variables = {board["uid"]: {variable["name"] for variable in board["templating"]["list"]}
                 for board in BOARDS.values()}
    links = re.findall(r'"/d/([\w-]+)\?([^"]+)"', json.dumps(BOARDS))

    assert links
    for uid, query in links:
        assert set(re.findall(r"var-(\w+)=", query)) <= variables[uid]


@pytest.mark.parametrize("question", QUESTIONS)
def test_query_of_a_task_page_returns_data(episode, question):
    assert episode.query(hasten(QUESTIONS[question]))


def test_the_task_pages_queries_get_the_right_answers(episode):
    def workloads(question, scenario):
        return {labels["workload_id"] for labels, _ in episode.answer(question, scenario)}

    def values(question, scenario):
        return [value for _, value in episode.answer(question, scenario)]

    assert JOB.items() <= episode.answer("job-is-slow 1", "oversubscription")[0][0].items()
    for question, scenario in ("job-hangs 1", "stall"), ("job-is-slow 2", "eviction"):
        assert workloads(question, scenario) and not workloads(question, "oversubscription")
    assert workloads("job-is-slow 3", "demo")
    assert JOB["workload_id"] not in workloads("job-is-slow 3", "oversubscription")
    assert values("which-nodes-differ 3", "cpx") == [0]
