"""Prometheus 3 behind nginx, and VictoriaMetrics with vmalert, answer as Prometheus 2 does."""

import contextlib
import dataclasses
import json
import time

import pytest

from harness import Prometheus, require_tool, run, run_wavegauge, wait_for
from harness import stored_fleet as planted
from harness.rules import RULES_DIR, evaluated_each_second
from harness.stored_jobs import ODD_NODE, StoredJobs, instance
from servers import Nginx, VictoriaMetrics, Vmalert, from_sid

# The commands ask at multiples of ten seconds and of two minutes. Each of the SHIFTED jobs is
# scraped a second after the one before, so some scrapes fall on the very edge of a window.
START = (int(time.time()) - 1200) // 120 * 120
LARGE, THROTTLED, PODS = "7100", "7101", "7102"
SHIFTED = {str(7110 + i): START - 5 + i for i in range(10)}
OTHERS = ["prometheus-3", "victoria-metrics"]


@dataclasses.dataclass
class Store:
    url: str
    evaluator: object

    def ask(self, *arguments):
        result = run_wavegauge(*arguments, f"--prometheus={self.url}", "--format=json",
                               check=False)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def alerts(self):
        """The firing alerts. Only vmalert adds the name of their group."""
        alerts = self.evaluator.json("/api/v1/alerts")["data"]["alerts"]
        return sorted((sorted((label, text) for label, text in alert["labels"].items()
                              if label != "alertgroup"), alert["annotations"])
                      for alert in alerts if alert["state"] == "firing")


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """The jobs that have ended are of this hour, and their nodes are in a cluster of their own."""
    def in_the_past(node, labels, values):
        labels["cluster"] = "past"
        return values

    rules = evaluated_each_second(tmp_path_factory.mktemp("rules"), or_seconds=4)
    ended = StoredJobs(30)
    ended.add_job(LARGE, "stuck_on_host", 40, START, 600, 480, edit=in_the_past)
    ended.add_job(THROTTLED, "throttled", 4, START, 360, edit=in_the_past)
    ended.add_job(PODS, "spinning", 32, START, 360, owner="JobSet", edit=in_the_past)
    for job, start in SHIFTED.items():
        ended.add_job(job, "stuck_on_host", 4, start, 360, edit=in_the_past)

    with contextlib.ExitStack() as running:
        second = running.enter_context(Prometheus())
        third = running.enter_context(Prometheus(program=from_sid("prometheus")))
        victoria = running.enter_context(VictoriaMetrics())
        for history in ended, planted.stored_fleet(int(time.time())):
            for server in second, third, victoria:
                history.send(server)

        victoria.flush()
        for server in second, third:
            server.start_rules(rules)
        yield {"prometheus-2": Store(second.url, second),
               "prometheus-3": Store(running.enter_context(Nginx(third)).url, third),
               "victoria-metrics": Store(victoria.url,
                                         running.enter_context(Vmalert(victoria, rules)))}


def test_the_stores_are_of_the_versions_that_are_meant(stores):
    for major in "23":
        built = stores[f"prometheus-{major}"].evaluator.json("/api/v1/status/buildinfo")
        assert built["data"]["version"].startswith(f"{major}.")


@pytest.mark.parametrize("name", OTHERS)
def test_the_same_alerts_fire_with_the_same_words(stores, name):
    def settled():
        """There is an alert for each hung job, and one for the sick GPU."""
        alerts = stores["prometheus-2"].alerts()
        return len(alerts) == len(planted.JOBS) + 1 and alerts

    expected = wait_for(settled, "the alerts")
    assert f"Odd rank: pod train-{planted.HUNG_PODS}-worker-3" in str(expected)
    assert f"Workloads: slurm {planted.WORKING} (user ada), processes: 1" in str(expected)
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: stores[name].alerts() == expected, "the same", timeout=45, interval=0.5)
    assert stores[name].alerts() == expected


@pytest.mark.parametrize("name", ["prometheus-2", *OTHERS])
def test_no_rule_fails(stores, name):
    def rules():
        groups = stores[name].evaluator.json("/api/v1/rules")["data"]["groups"]
        found = [rule for group in groups for rule in group["rules"]]
        return all(rule["lastEvaluation"] > "2000" for rule in found) and found

    assert not [rule for rule in wait_for(rules, "a round") if rule.get("lastError")]


@pytest.mark.parametrize("name", OTHERS)
def test_fleet_lists_the_same(stores, name):
    expected, got = (stores[each].ask("fleet", '--prometheus.match=cluster=""')
                     for each in ("prometheus-2", name))
    assert len(expected["jobs"]) == len(planted.JOBS) and expected["unlike"] and expected["sick"]
    assert got == expected


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("job, number, kind", [
    (LARGE, LARGE, "stuck_on_host"), (THROTTLED, THROTTLED, "throttled"),
    (f"ml/train-{PODS}", PODS, "spinning"), (planted.HUNG, planted.HUNG, "stuck_on_host"),
    *((job, job, "stuck_on_host") for job in SHIFTED)])
def test_job_reports_the_same(stores, name, job, number, kind):
    """The stores extrapolate a counter in different ways, by up to a scrape at each end."""
    def conclusions(report):
        return [[report["causes"][0][key] for key in ("cause", "instance", "gpu")],
                [{**odd, "summary": None} for odd in report["odd_ones"]],
                [finding["finding"] for finding in report["findings"]],
                *(report[key] for key in ("workload_id", "user", "nodes", "hang", "warnings",
                                          "start_timestamp_seconds", "end_timestamp_seconds"))]

    expected, got = (stores[each].ask("job", job) for each in ("prometheus-2", name))
    assert [(odd["kind"], odd["instance"]) for odd in expected["odd_ones"]] == [
        (kind, instance(number, ODD_NODE))]
    assert expected["complete"] and conclusions(got) == conclusions(expected)

    slack = {key: 60 for key in expected["gpus"][0] if key.endswith("_seconds")}
    assert len(got["gpus"]) == len(expected["gpus"])
    for row, other in zip(got["gpus"], expected["gpus"]):
        assert row == {key: pytest.approx(value, rel=0.15, abs=slack.get(key))
                       for key, value in other.items()}


@pytest.mark.parametrize("major", [2, 3])
def test_the_cases_pass_with_all_rules_loaded(major):
    promtool = [require_tool("promtool")] if major == 2 else from_sid("promtool")
    run(*promtool, "test", "rules", *(RULES_DIR / "tests").glob("*.yml"), timeout=600)
