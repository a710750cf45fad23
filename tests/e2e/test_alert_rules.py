"""The rules against made-up series, with promtool; and that each has cases and a runbook."""

import collections
import json
import re

import pytest
import yaml

from harness import SOURCE_DIR, require_tool, run
from harness.rules import RULE_FILES, RULES_DIR, groups_of, metric_names, shipped_rules

CASE_FILES = sorted((RULES_DIR / "tests").glob("*.yml"))
CASES = [case for path in CASE_FILES for case in yaml.safe_load(path.read_text())["tests"]]
ALERTS = shipped_rules("alert")
MANUAL_URL = "file:///usr/share/doc/wavegauge/docs/alerts.md"


def checks_of(name):
    return [(case, check) for case in CASES for check in case.get("alert_rule_test", [])
            if check["alertname"] == name]


def needed_by(alert):
    """The recording rules that an alert reads, in their order, and then the alert."""
    rules, names = [alert], metric_names(str(alert))
    for name, rule in reversed(shipped_rules("record").items()):
        if name in names:
            rules.insert(0, rule)
            names |= metric_names(rule["expr"])
    return rules


def test_rules_pass_promtools_lint():
    run(require_tool("promtool"), "check", "rules", "--lint=all", "--lint-fatal", *RULE_FILES)


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_cases_pass(path, tmp_path):
    """Each case gets only the rules that it checks. tests/stores runs them with all rules."""
    document = yaml.safe_load(path.read_text())
    for number, case in enumerate(document["tests"]):
        rules = [rule for check in case.get("alert_rule_test", [])
                 for rule in needed_by(ALERTS[check["alertname"]])]
        (tmp_path / f"{number}.rules").write_text(
            json.dumps({"groups": [{"name": "needed", "rules": rules}]}))
        files = [f"{number}.rules" if rules else str(RULES_DIR / "recording.yml")]
        (tmp_path / f"{number}.yml").write_text(
            json.dumps({**document, "rule_files": files, "tests": [case]}))
    run(require_tool("promtool"), "test", "rules", *tmp_path.glob("*.yml"), timeout=300)


def test_nodes_that_differ_only_in_a_target_label_are_kept_apart(tmp_path):
    """Plays all cases of an alert at once, with the same instance and GPU, in several clusters."""
    for name, rule in ALERTS.items():
        series, expected = [], collections.defaultdict(list)
        for number, (case, check) in enumerate(checks_of(name) * 2):
            label = f'{{cluster="c{number}",'
            series += [{**row, "series": row["series"].replace("{", label, 1)}
                       for row in case["input_series"]]
            expected[check["eval_time"]] += [
                {**alert, "exp_labels": {**alert["exp_labels"], "cluster": f"c{number}"}}
                for alert in check["exp_alerts"]]

        assert len(expected) == 1, f"the cases of {name} must share one eval_time"
        merged = {"name": name, "interval": "1m", "input_series": series, "alert_rule_test": [
            {"alertname": name, "eval_time": time, "exp_alerts": alerts}
            for time, alerts in expected.items()]}
        rules = tmp_path / f"{name}.rules"
        rules.write_text(json.dumps({"groups": [{"name": name, "rules": needed_by(rule)}]}))
        (tmp_path / f"{name}.yml").write_text(
            json.dumps({"rule_files": [str(rules)], "tests": [merged]}))

    run(require_tool("promtool"), "test", "rules", *tmp_path.glob("*.yml"), timeout=300)


@pytest.mark.parametrize("name", ALERTS)
def test_alert_has_a_case_that_fires_and_one_that_must_not(name):
    used = metric_names(str([rule["expr"] for rule in needed_by(ALERTS[name])]))
    outcomes = {bool(check["exp_alerts"]) for case, check in checks_of(name)
                if used & metric_names(str(case["input_series"]))}
    assert outcomes == {True, False}


def test_every_recording_rule_has_a_case():
    tested = {name for case in CASES for check in case.get("promql_expr_test", [])
              for name in metric_names(check["expr"])}
    for_alerts = {rule.get("record") for alert in ALERTS.values() for rule in needed_by(alert)}
    in_test_fleet = {rule["record"] for group in groups_of(RULES_DIR / "recording.yml")
                     if group["name"] == "wavegauge-fleet" for rule in group["rules"]}
    assert set(shipped_rules("record")) <= tested | for_alerts | in_test_fleet


def test_each_file_works_without_the_other():
    for path in RULE_FILES:
        recorded = {name for name in metric_names(path.read_text()) if ":" in name}
        assert recorded == set(shipped_rules("record", [path]))


@pytest.mark.parametrize("name", ALERTS)
def test_a_template_makes_one_query_at_most(name):
    """vmalert adds labels to an alert, so a template that walks them selects nothing there."""
    for text in ALERTS[name]["annotations"].values():
        assert text.count("query ") <= 1 and not re.search(r"range[^}]*:= \$labels", text)


def test_alerts_and_runbooks_match():
    manual = (SOURCE_DIR / "docs/alerts.md").read_text()
    runbooks = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#)", manual, re.MULTILINE | re.DOTALL))

    assert list(runbooks) == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"{MANUAL_URL}#{name.lower()}"
        assert re.search(r"^(1\. |\| )", runbooks[name], re.MULTILINE), f"{name} has no steps"
    for name in shipped_rules("record", [RULES_DIR / "recording.yml"]):
        assert f"`{name}`" in manual or f"`{name.partition('wavegauge_')[2]}`" in manual


@pytest.mark.parametrize("manual", ["alerts", "performance"])
def test_prometheus_accepts_the_configuration_in_the_manual(manual, tmp_path):
    (text,) = re.findall(r"(?s)```yaml\n(.*?)```", (SOURCE_DIR / f"docs/{manual}.md").read_text())
    (tmp_path / "prometheus.yml").write_text(text)
    run(require_tool("promtool"), "check", "config", "--syntax-only", tmp_path / "prometheus.yml")


def test_the_steps_of_the_manual_give_prometheus_its_rules(tmp_path):
    manual = (SOURCE_DIR / "docs/alerts.md").read_text().replace("/etc/prometheus", str(tmp_path))
    blocks = dict(re.findall(r"(?s)```(sh|yaml)\n(.*?)```", manual))
    (tmp_path / "prometheus.yml").write_text(blocks["yaml"])

    run("sh", "-ec", blocks["sh"].replace("/usr/share/wavegauge/rules", str(RULES_DIR)))
    run(require_tool("promtool"), "check", "config", tmp_path / "prometheus.yml")
