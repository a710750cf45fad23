"""On every scenario, the state, the findings, the alerts on a real Prometheus, and the reports from
the daemon and from Prometheus agree with each other, and with what the simulator really did."""

import collections
import concurrent.futures
import functools
import json
import re
import time

import pytest

from harness import BUILD_DIR, Prometheus, run, run_wavegauge
from harness.history import History, transpose
from harness.rules import evaluated_each_second
from harness.stored_jobs import ASKED_FOR

PLAYER = BUILD_DIR / "tests/e2e/play_truth"
SCENARIOS = [*run(PLAYER).stdout.split(), "stall+", "sick+"]
STEP, COUNT = 15, 24
SECONDS = STEP * COUNT

# These follow enum wg_sim_doing. A GPU that is allocated and has no process is idle.
TRUE_STATES = ["idle", "idle", "waiting", "stalled", "working", "evicted"]

# A stall takes this long to be found, with the time that its readings need to arrive.
DELAY = 26

# Each change of state may be placed this many seconds off.
ERROR = 4

FIGURES = {"stalled": "stalled_seconds", "evicted": "evicted_seconds"}
ALERTS = {"WavegaugeSuspectedStall": "stalled", "WavegaugeWorkloadEvicted": "evicted",
          "WavegaugeIdleHolder": "idle_holder"}


def place_of(labels):
    return " ".join(str(labels.get(name) or "0" * (name == "gpu_partition"))
                    for name in ("gpu", "gpu_partition", "workload_kind", "workload_id"))


class Play:
    """One scenario's scrapes, reports and truth. A place is a workload on a partition."""

    def __init__(self, name):
        scrapes, _, rest = run(PLAYER, name, STEP, COUNT, timeout=500).stdout.rpartition("# EOF\n")
        wanted = "|".join(ASKED_FOR | {"wavegauge_workload_state_seconds_total"})
        lines = re.findall(rf"(?m)^(?:(?:{wanted})[{{ ].*|# EOF)\n", scrapes + "# EOF\n")
        self.name = name
        self.series = transpose("".join(lines))
        self.reports = json.loads(rest)["reports"]["jobs"]
        self.truth = {place: [TRUE_STATES[int(digit)] for digit in digits]
                      for place, digits in json.loads(rest)["truth"].items()}
        self.states = self.by_scrape("wavegauge_workload_state", "state")
        self.findings = self.by_scrape("wavegauge_finding", "finding")

    def by_scrape(self, metric, label):
        found = collections.defaultdict(lambda: [set() for _ in range(COUNT)])
        for labels, values in self.series:
            for index, value in enumerate(values if labels["__name__"] == metric else ()):
                if value:
                    found[place_of(labels)][index].add(labels[label])
        return found

    def is_blind(self, place):
        """Whether the daemon itself says that it cannot follow the queues there."""
        return any("hangs_unseen" in names for names in self.findings[f"{place.split()[0]} 0  "])

    def had_a_change_of_queues(self, place, second):
        """Slots have no owners for a moment when any workload comes to a GPU, or leaves it."""
        return any(len(set(truth[max(second - 3, 0):second + 1])) > 1
                   for other, truth in self.truth.items() if other.split()[0] == place.split()[0])

    def true_seconds(self, place, state):
        """Returns the time in the state, and by how much a figure may miss it."""
        truth = self.truth.get(place, ["idle"])
        changes = sum((a == state) != (b == state) for a, b in zip([None, *truth], truth))
        return truth.count(state), ERROR * changes

    def rows(self, report):
        return {place_of({**report, **row}): row for row in report["gpus"]}


@pytest.fixture(scope="module")
def plays():
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return dict(zip(SCENARIOS, pool.map(Play, SCENARIOS)))


@pytest.fixture(scope="module")
def prometheus(plays, tmp_path_factory):
    """Each scenario is a cluster of one node, whose last scrape is now."""
    with Prometheus() as server:
        history, start = History(), int(time.time()) - SECONDS + STEP
        for play in plays.values():
            target = {"job": "wavegauge", "instance": "node:10075", "cluster": play.name}
            for labels, values in [*play.series, ({"__name__": "up"}, (1,) * COUNT)]:
                history.add({**labels, **target}, start, STEP, values)
        history.send(server)
        server.start_rules(evaluated_each_second(tmp_path_factory.mktemp("rules")))
        for alert in ALERTS:
            server.wait_for(f'ALERTS{{alertname="{alert}"}}', timeout=120)
        server.alerts = server.query('ALERTS{alertname=~"%s"}' % "|".join(ALERTS))
        yield server


@functools.cache
def report_from(prometheus, scenario, kind, workload):
    result = run_wavegauge("job", f"{kind}/{workload}", f"--prometheus={prometheus.url}",
                           f'--prometheus.match=cluster="{scenario}"', "--prometheus.days=1",
                           "--format=json")
    return json.loads(result.stdout)


def check_states(play):
    for place, scrapes in play.states.items():
        for index, states in enumerate(scrapes):
            second = (index + 1) * STEP
            lately = set(play.truth.get(place, ["idle"] * 999)[max(second - DELAY, 0):second + 1])
            allowed = lately | ({"waiting"} if "stalled" in lately else set())
            if len(lately) > 1 or second < DELAY or play.is_blind(place):
                allowed |= {"unknown", "working"} if lately != {"idle"} else {"unknown"}
            if play.had_a_change_of_queues(place, second):
                allowed.add("unknown")
            assert len(states) <= 1 and states <= allowed, (place, second, states, lately)


def check_findings(play):
    for place, scrapes in play.states.items():
        for index, (states, findings) in enumerate(zip(scrapes, play.findings[place])):
            second = (index + 1) * STEP
            minute = play.truth.get(place, [])[max(second - 60, 0):second]
            where = (place, second, states, findings)

            assert ("stalled" in findings) == ("stalled" in states), where
            assert "no_progress" not in findings or states <= {"waiting", "unknown"}, where
            assert not findings & {"idle_holder", "idle_allocation"} or states == {"idle"} or (
                states == {"unknown"} and play.had_a_change_of_queues(place, second)), where
            assert "evicted" not in findings or minute.count("evicted") > 2, where
            assert "evicted" in findings or minute.count("evicted") < 14, where


def check_alerts(play, alerts):
    """An alert that waits out its `for` counts, since these rules have only just been loaded."""
    def workloads(places):
        return {place.split(" ", 2)[2] for place in places}

    for alert, finding in ALERTS.items():
        found = workloads(place for place, scrapes in play.findings.items()
                          if finding in scrapes[-1])
        assert found == workloads(place_of(sample.labels) for sample in alerts
                                  if sample.labels["alertname"] == alert
                                  and sample.labels["cluster"] == play.name), alert


def check_daemons_reports(play):
    counted = {(place_of(labels), labels["state"]): values[-1] for labels, values in play.series
               if labels["__name__"] == "wavegauge_workload_state_seconds_total"}
    for report in play.reports:
        for place, row in play.rows(report).items():
            for state, key in FIGURES.items():
                truth, error = play.true_seconds(place, state)
                if row[key] is None:
                    assert play.is_blind(place) or row["allocated_seconds"] < DELAY, (place, key)
                    continue
                assert abs(row[key] - truth) <= error, (place, key, row[key], truth)
                if place in play.states:
                    # A state that never held has no series.
                    seconds = counted[place, state] if (place, state) in counted else 0
                    assert abs(row[key] - seconds) < 0.1, (place, key)


def check_reports_from_prometheus(play, prometheus):
    """A job that the daemon found a cause for is asked about first."""
    running = [report for report in play.reports if report["duration_seconds"] > SECONDS - STEP
               and set(play.rows(report)) <= set(play.states) and report["workload_id"]]
    for local in sorted(running, key=lambda report: -len(report["causes"]))[:2]:
        remote = report_from(prometheus, play.name, local["workload_kind"], local["workload_id"])
        assert set(play.rows(remote)) == set(play.rows(local))
        for place, row in play.rows(remote).items():
            for key in *FIGURES.values(), "idle_seconds":
                ours, theirs = play.rows(local)[place][key], row[key]
                assert ours == theirs or None not in (ours, theirs) and (
                    abs(ours - theirs) <= 2 * STEP), (place, key, ours, theirs)
        assert ([cause["cause"] for cause in remote["causes"] if cause["cause"] != "hung"][:1]
                == [cause["cause"] for cause in local["causes"]][:1]), (remote, local)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_all_agree(scenario, plays, prometheus):
    play = plays[scenario]
    check_states(play)
    check_findings(play)
    check_alerts(play, prometheus.alerts)
    check_daemons_reports(play)
    check_reports_from_prometheus(play, prometheus)


def test_the_scenarios_reach_every_state_under_both_readings_of_the_register(plays):
    def reached(play):
        return set().union(*(states for scrapes in play.states.values() for states in scrapes))

    assert set().union(*map(reached, plays.values())) == {*TRUE_STATES, "unknown"}
    assert all("stalled" in reached(plays[name]) for name in ("stall", "stall+", "sick", "sick+"))
