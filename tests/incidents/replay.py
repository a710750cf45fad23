"""Puts a batch of incidents, as one fleet, through the daemon, the shipped rules and `job`.

The rules run in virtual time in Prometheus's own engine, by `promtool test rules`. `job` asks a
Prometheus server that has been sent the same scrapes.
"""

import collections
import dataclasses
import json
import pathlib
import re
import tempfile

from harness import BUILD_DIR, require_tool, run, run_wavegauge
from harness.history import History, labels_of
from harness.made_up_jobs import selector
from harness.rules import RULES_DIR, groups_of, metric_names
from harness.stored_jobs import ASKED_FOR

PLAYER = BUILD_DIR / "tests/incidents/play_node"
SCRAPE_SECONDS = 15
STALL_ALERT = "WavegaugeSuspectedStall"
PATIENCE = 1800

# Prometheus aligns the steps of a subquery to the clock, so a seed must fix the time of day too.
# This is ten minutes before a full hour, which some of the jobs then run across.
EPOCH = 1_767_225_000


@dataclasses.dataclass
class Outcome:
    job: object
    series: list = dataclasses.field(default_factory=list)  # labels, first second and values
    stalled: list = dataclasses.field(default_factory=list)  # the seconds at which any node says so
    pages: list = dataclasses.field(default_factory=list)  # first second and labels
    summary: str = ""  # that of the first page for a stall
    reports: list = None  # The last one must have the planted cause.

    @property
    def origin(self):
        return EPOCH + self.job.seed * 61 % 600

    def stall_pages(self):
        return sorted(second for second, labels in self.pages if labels["alertname"] == STALL_ALERT)


def play_node(node, end, outcome):
    first = node.scrape_phase + 1
    seconds = range(first, end + 1, SCRAPE_SECONDS)
    order = {"node": node.plan(), "rings": node.has_rings, "away": node.away,
             "scrapes": [second for second in seconds if second < node.dies],
             "metrics": dict.fromkeys(ASKED_FOR)}
    played = json.loads(run(PLAYER, input=json.dumps(order), timeout=PATIENCE).stdout)

    series = {key: values + [None] * (len(seconds) - len(values))
              for key, values in played["series"].items()}
    series["up"] = [int(value is not None) for value in series["wavegauge_gpus"]]
    target = {"job": "wavegauge", "instance": node.instance}
    outcome.series += [({"__name__": key.partition("{")[0], **labels_of(key), **target},
                        first, values) for key, values in series.items()]
    outcome.stalled += played["stalled"]


def play(job):
    outcome = Outcome(job)
    for node in job.nodes:
        play_node(node, job.end, outcome)

    # A pod's Job outlasts a new attempt, so one series can have two lives.
    lives = collections.defaultdict(list)
    for labels, life in job.owner_series:
        lives[tuple(labels.items())].append(range(*life))
    outcome.series += [
        (dict(labels), 7, [1 if any(second in life for life in each) else None
                           for second in range(7, job.end + 1, SCRAPE_SECONDS)])
        for labels, each in lives.items()]
    return outcome


def as_input_series(labels, first, values):
    words = [str(value) if value is not None else "stale" if before is not None else "_"
             for before, value in zip([None, *values], [*values, None])]
    labels = dict(labels)
    return {"series": selector(labels.pop("__name__"), labels),
            "values": f"_x{first} " + f" _x{SCRAPE_SECONDS - 1} ".join(words)}


def evaluate(groups, interval, outcomes):
    """Returns what promtool prints. It expects no alert, and so shows each one that fires."""
    end = max(outcome.job.end for outcome in outcomes)
    names = metric_names(str(groups)) | {"up", "kube_pod_owner", "kube_job_owner"}
    pages = 'ALERTS{alertstate="firing", severity!="info"}'
    case = {
        "interval": "1s",
        "input_series": [as_input_series(*series) for outcome in outcomes
                         for series in outcome.series if series[0]["__name__"] in names],
        "promql_expr_test": [{"expr": f"min_over_time(timestamp({pages})[{end}s:{interval}s])",
                              "eval_time": f"{end}s"}],
        "alert_rule_test": [{"alertname": STALL_ALERT, "eval_time": f"{second}s"}
                            for second in range(0, end + 1, interval)]}

    with tempfile.TemporaryDirectory() as name:
        directory = pathlib.Path(name)
        (directory / "rules.yml").write_text(json.dumps({"groups": groups}))
        (directory / "case.yml").write_text(json.dumps(
            {"rule_files": ["rules.yml"], "evaluation_interval": f"{interval}s", "tests": [case]}))
        result = run(require_tool("promtool"), "test", "rules", directory / "case.yml",
                     check=False, timeout=PATIENCE)
    text = result.stdout + result.stderr
    assert (result.returncode == 0 or "got:" in text) and " err: " not in text, text
    return text


def run_rules(outcomes):
    """promtool has one interval for all groups, so it is run for each that they ask for."""
    by_seed = {str(outcome.job.seed): outcome for outcome in outcomes}
    by_uid = {labels["uid"]: outcome for outcome in outcomes
              for labels, _ in outcome.job.owner_series if "uid" in labels}

    def outcome_of(labels):
        name = labels.get("instance") or labels["workload_id"]
        return by_uid.get(name) or by_seed[re.search(r"\d+", name)[0]]

    by_interval = collections.defaultdict(list)
    for group in groups_of(RULES_DIR / "alerts.yml"):
        by_interval[{"15s": 15, "1m": 60}[group.get("interval", "1m")]].append(group)

    for interval, groups in by_interval.items():
        text = evaluate(groups, interval, outcomes)
        for series, second in re.findall(r"(\{alertname=[^}]*\}) ([\d.E+]+)", text):
            outcome = outcome_of(labels_of(series))
            if float(second) <= outcome.job.end:
                outcome.pages.append((round(float(second)), labels_of(series)))
        for series, annotations in re.findall(r"Labels:(\{.*\})\s+Annotations:(\{.*\})", text):
            outcome = outcome_of(labels_of(series))
            outcome.summary = outcome.summary or labels_of(annotations)["summary"]


def ask_about(outcomes, prometheus):
    """An operator asks soon after a page for a stall, and otherwise when the watch ends. A healthy
    job is also asked about while it looks hung."""
    history = History()
    for outcome in outcomes:
        for labels, first, values in outcome.series:
            history.add(labels, outcome.origin + first, SCRAPE_SECONDS, (*values, None))
    history.send(prometheus)

    for outcome in outcomes:
        job, pages = outcome.job, outcome.stall_pages()
        is_prompt = pages and not job.is_asked_about_late
        second = min(pages[0] + job.draw.randint(10, 120), job.end) if is_prompt else job.end
        outcome.reports = [json.loads(run_wavegauge(
            "job", job.name, f"--prometheus={prometheus.url}", "--prometheus.days=1",
            f"--prometheus.time={outcome.origin + moment}", "--format=json",
            timeout=PATIENCE).stdout)
            for moment in (job.scare, second) if moment]
