"""The shipped alerts, with their shipped durations, on simulated nodes in virtual time."""

import collections
import json

import pytest

from harness import BUILD_DIR, Metrics, require_tool, run
from harness.made_up_jobs import selector
from harness.rules import RULES_DIR, metric_names

ALERTS = RULES_DIR / "alerts.yml"


def play(scenario, step, minutes):
    """The series that the alerts use, as promtool takes them."""
    count = minutes * 60 // step + 1
    output = run(BUILD_DIR / "tests/e2e/play_scenario", scenario, str(step), str(count)).stdout
    used = metric_names(ALERTS.read_text())
    series = collections.defaultdict(dict)
    for index, text in enumerate(output.split("# EOF\n")[:-1]):
        lines = [line for line in text.splitlines() if line.partition("{")[0].split()[0] in used]
        for sample in Metrics("\n".join(lines) + "\n").samples:
            series[selector(sample.name, sample.labels)][index] = sample.value

    def value(values, index):
        return f"{values[index]:f}" if index in values else "stale" if index - 1 in values else "_"

    return [{"series": name, "values": " ".join(value(values, index) for index in range(count))}
            for name, values in series.items()]


def expect_alerts(directory, scenario, step, minutes, expected):
    """Exactly these alerts, from `warning` up, fire at that minute."""
    query = ('count by (alertname, gpu, workload_id, finding) '
             '(ALERTS{alertstate="firing", severity!="info"})')
    samples = [{"labels": selector("", {"alertname": f"Wavegauge{name}", **labels}), "value": 1}
               for name, labels in expected]
    case = {"interval": f"{step}s", "input_series": play(scenario, step, minutes),
            "promql_expr_test": [
                {"expr": query, "eval_time": f"{minutes}m", "exp_samples": samples}]}
    path = directory / "case.yml"
    path.write_text(json.dumps(
        {"rule_files": [str(ALERTS)], "evaluation_interval": "30s", "tests": [case]}))
    run(require_tool("promtool"), "test", "rules", path)


def gpu(index, **labels):
    return {"gpu": f"0000:{index:x}5:00.0", **labels}


@pytest.mark.parametrize("step", [15, 60])
@pytest.mark.parametrize("scenario, minutes, alert", [
    ("oversubscription", 8, ("QueuesOversubscribed", gpu(0))),
    ("stall", 4, ("SuspectedStall", gpu(0, workload_id="4242")))])
def test_the_demo_fires_its_alert(tmp_path, scenario, step, minutes, alert):
    expect_alerts(tmp_path, scenario, step, minutes, [alert])


def test_each_fault_of_the_hardware_fires_one_alert(tmp_path):
    critical = ["pages_failed", "fatal_error", "overheated"]
    warnings = ["ecc_deferred", "ecc_storm", "pcie_degraded", "pcie_replays", "power_cap_differs"]
    in_order_of_gpus = [
        *(("HardwareCritical", {"finding": name}) for name in critical),
        ("UncorrectableEcc", {}),
        *(("HardwareWarning", {"finding": name}) for name in warnings),
        ("PcieLinkNarrow", {}), ("XgmiLinkDown", {}), ("GpuThrottled", {}), ("GpuDown", {})]
    expect_alerts(tmp_path, "ailing", 60, 19, [
        (name, gpu(index, **labels)) for index, (name, labels) in enumerate(in_order_of_gpus)])
