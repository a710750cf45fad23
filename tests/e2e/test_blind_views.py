"""`check`, `top` and the page, on the replies of a daemon with each collector denied, failing,
blocked or off in turn. A job hangs on the first GPU throughout.

tests/scenario/test_findings_blind.c makes those replies in virtual time, and checks the API.
"""

import json
import os
import re

import pytest

from harness import BUILD_DIR, run, run_wavegauge
from harness.browser import Browser, Proxy
from harness.top import gpu_rows

HUNG = "0000:05:00.0"
STATUSES = {"ok": 0, "warning": 1, "unknown": 3}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    file = tmp_path_factory.mktemp("blind") / "replies"
    run(BUILD_DIR / "tests/test_findings_blind", env={**os.environ, "WG_REPLIES": str(file)})
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.fixture
def each_case(cases, demo):
    """Yields each name and snapshot, and the URL of a daemon that has that name for its version."""
    def replay():
        def edit(name, document):
            if name not in ("jobs", "boards"):
                document.update(case[name.partition("?")[0]], version=case["name"])

        with Proxy(demo, edit) as proxy:
            for case in cases:
                print(case["name"])
                yield case["name"], case["snapshot"], proxy.url

    return replay()


def test_every_collector_is_among_the_cases(cases):
    def rows(snapshot):
        return [row for holder in (snapshot, *snapshot["gpus"]) for row in holder["collectors"]]

    every = {row["collector"] for case in cases for row in rows(case["snapshot"])}
    down = {row["collector"] for case in cases for row in rows(case["snapshot"]) if not row["up"]}
    assert down == every
    assert {f"{name} off" for name in every - {"topology"}} <= {case["name"] for case in cases}


def test_check_gives_the_verdict_and_admits_what_it_lacks(each_case):
    for _, snapshot, url in each_case:
        check = run_wavegauge("check", "--url", url, check=False)
        assert check.returncode == STATUSES[snapshot["verdict"]]
        assert check.returncode != 0 or "blind spot" in check.stdout.splitlines()[0]


def test_top_shows_no_value_that_is_unknown_and_no_hung_gpu_as_active(each_case):
    for _, snapshot, url in each_case:
        top = run_wavegauge("top", "--url", url).stdout
        assert top.startswith(snapshot["verdict"].upper())

        for gpu in (gpu for gpu in snapshot["gpus"] if gpu["gpu"] == HUNG):
            (row,) = (row for row in gpu_rows(top) if row["gpu"] == "05:00.0")
            (partition,) = gpu["partitions"]
            values = {"load": gpu["busy_ratio"], "power": gpu["power_watts"],
                      "heat": gpu["temperature_celsius"], "vram": gpu["memory_used_bytes"],
                      "waves": partition["waves_in_flight"], "queues": partition["queues"]}
            assert {column for column in values if row[column] == "?"} == {
                column for column, value in values.items() if value is None}
            assert row["state"] != "active"


def test_the_page_is_never_green_for_the_node_or_the_hung_gpu(each_case):
    with Browser() as browser:
        for name, snapshot, url in each_case:
            if browser.driver.current_url != url:
                browser.open(url)
            browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            browser.wait_for("body > header", f"version {name} ")
            assert not browser.texts("#attention .fine")
            assert not re.search("No trouble|No GPU was found", browser.texts("main")[0])

            cards = [text for text in browser.texts(".card header") if HUNG in text]
            assert len(cards) == sum(gpu["gpu"] == HUNG for gpu in snapshot["gpus"])
            assert not any(HUNG in text for text in browser.texts(".card header:has(.fine)"))
            assert not browser.complaints()
