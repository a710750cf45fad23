"""The live page in headless Chromium, against the real daemon."""

import re

import pytest

from harness import Daemon, wait_for
from harness.browser import Browser, Proxy

MARKUP = "<img src=x onerror=alert(1)>"

# For each piece of visible text: its colour, and the nearest background behind it.
COLOURS = """[...document.querySelectorAll('body *')]
    .filter(e => e instanceof HTMLElement && e.checkVisibility()
                 && [...e.childNodes].some(n => n.nodeValue?.trim()))
    .map(e => {
        let behind = e;
        while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)')
            behind = behind.parentElement;
        return [getComputedStyle(e).color, getComputedStyle(behind).backgroundColor];
    })"""


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    complaints = chromium.complaints()
    chromium.driver.get("about:blank")
    assert not complaints


@pytest.fixture(scope="module")
def cpx():
    with Daemon("--demo", "--demo.scenario=cpx") as daemon:
        yield daemon


@pytest.fixture
def scenario(browser, start_daemon):
    """Starts a daemon and opens its page, which is closed again before the daemon stops."""
    def show(name, *options):
        daemon = start_daemon("--demo", f"--demo.scenario={name}", *options)
        browser.open(daemon.url)
        return daemon

    yield show
    browser.driver.get("about:blank")


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_oversubscription_comes_first_with_its_gpu_and_job(browser, scenario):
    daemon = scenario("oversubscription")
    crowded, calm = [gpu["gpu"] for gpu in daemon.json("/api/v1/gpus")["gpus"]]

    (finding,) = browser.wait_for(".finding:first-child", "Oversubscribed")
    assert crowded in finding and "32 queues for 24 slots" in finding
    assert "Slurm job 4242" in finding and "4243" not in finding
    assert browser.texts("#attention h2") == ["1 of 2 GPUs needs attention"]
    assert "GPU_MAX_HW_QUEUES" in finding
    assert browser.texts("#simulated")

    browser.wait_for(f'[data-gpu="{crowded}"] .gauge', "Slots 24 / 24")
    (letter,) = browser.texts(".finding:first-child .mark")
    wait_for(lambda: browser.texts(f'[data-gpu="{crowded}"] .slot').count(letter) > 20,
             "the job's slots")  # one that changes hands as it is read has no owner
    wait_for(lambda: len(browser.texts(f'[data-gpu="{calm}"] .slot.free')) == 20, "free slots")
    assert letter not in browser.texts(f'[data-gpu="{calm}"] .slot')
    browser.wait_for("#events tbody tr", "oversubscription")
    wait_for(lambda: browser.evaluate("document.querySelector('.waves .mean')?.getBBox().height"),
             "waves to be drawn")

    browser.click(".finding .address")
    browser.wait_for("#slots tbody tr", "Slurm job 4242")
    wait_for(lambda: browser.evaluate("document.querySelector('.queues .mean').getBBox().y < "
                                      "document.querySelector('.queues .budget').getBBox().y"),
             "queues to be drawn above the budget")


def test_culprit_is_named_beyond_the_series_limit_and_ranked_by_the_cause(browser, scenario):
    daemon = scenario("oversubscription-processes", "--collector.workload.limit=1")

    browser.wait_for(".finding", "16 processes for 13 VMIDs")
    workloads = daemon.json("/api/v1/workloads")["workloads"]
    assert "other" in {row["workload_kind"] for row in workloads}
    assert [name.split(" · ")[0] for name in browser.texts(".finding:first-child .name")] == [
        "Slurm job 4243", "Slurm job 4242"]
    assert browser.texts(".tenants li > .quiet") == ["12 queues · 6.0 GiB", "4 queues · 2.0 GiB"]


def test_hostile_names_stay_text(browser, scenario):
    scenario("hostile-names")

    browser.wait_for("#processes td", MARKUP[:15])  # the kernel keeps 15 bytes of a name
    browser.wait_for(".tenants", MARKUP)
    browser.wait_for("#events td", MARKUP[:15])
    assert browser.evaluate("document.querySelectorAll('main :is(img, script, b)').length") == 0
    assert not re.search(r"[\x00-\x1f]", browser.texts("main")[0])


def test_every_string_of_the_api_stays_text(browser, demo):
    def poison(value):
        if isinstance(value, str):
            return f'"\'>{MARKUP}\u202e{value}'
        if isinstance(value, dict):
            return {key: poison(item) for key, item in value.items()}
        return [poison(item) for item in value] if isinstance(value, list) else value

    with Proxy(demo, lambda _, document: document.update(poison(document))) as proxy:
        browser.open(proxy.url)
        browser.wait_for("#processes td", MARKUP)
        assert browser.evaluate("document.querySelectorAll('main img, [onerror]').length") == 0
        assert "\u202e" not in browser.texts("main")[0]
        browser.driver.get("about:blank")


def test_sleeping_card_is_no_trouble_and_shows_no_false_zero(browser, scenario):
    scenario("laptop")
    card = '[data-gpu="0000:03:00.0"]'

    browser.wait_for(f"{card} .badge", "Asleep")
    browser.wait_for("#unavailable tbody tr", "sensorsasleep")
    busy, _, power, temperature, clock = browser.texts(f"{card} dd")
    assert {busy, power, temperature, clock} == {"–"}
    assert "No trouble" in browser.texts("#attention h2")[0]
    assert browser.wait_for('[data-gpu="0000:c4:00.0"] .absent', "not read")


@pytest.mark.parametrize("name, selector, text", [
    ("empty", "#attention h2", "No GPU"), ("gaudi", ".tenants", "Slurm job 4242")])
def test_node_without_an_amd_gpu(browser, scenario, name, selector, text):
    scenario(name)
    assert browser.wait_for(selector, text)
    assert not browser.texts(".queue-bar")


def test_64_partitions_and_one_gpu_of_them(browser, cpx):
    browser.open(cpx.url)
    wait_for(lambda: len(browser.texts(".line .slot")) == 64 * 24, "the slots of 64 partitions")
    assert browser.texts(".line .owner .name") == ["Slurm job 4242"] * 64

    address = browser.texts(".card h3")[2]
    browser.click(f'.card a[href="#{address}"]')
    browser.wait_for("#slots")
    assert browser.texts(".card h3") == [address]
    assert browser.texts(".partition h4") == [f"Partition {number}" for number in range(8)]
    assert set(browser.texts("#processes .address")) == {address}

    browser.click(".back a")
    wait_for(lambda: len(browser.texts(".card")) == 8, "the overview")


@pytest.mark.parametrize("width, scheme", [(1440, "light"), (360, "dark")])
@pytest.mark.parametrize("node", ["demo", "cpx"])
def test_page_is_legible_and_fits_the_window(browser, request, node, width, scheme):
    browser.open(request.getfixturevalue(node).url, width=width, scheme=scheme)

    ground = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(ground) < 0.5) == (scheme == "dark")
    assert min(contrast(*pair) for pair in browser.evaluate(COLOURS)) >= 4.5
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert not browser.evaluate("[...document.querySelectorAll('.card, .gauge > p')]"
                                ".filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)")


# What to change in a healthy GPU, in its first partition and in its first workload.
TROUBLES = {
    "Down": ({"up": 0, "state": "lost"}, {}, {}),
    "Partitions missing": ({"partitions_expected": 9}, {}, {}),
    "Uncorrectable ECC": ({"ecc_errors_total": {"umc": {"uncorrectable": 1}}}, {}, {}),
    "Throttled": ({"busy_ratio": 1, "throttled": {"thermal": 1}}, {}, {}),
    "Narrow PCIe link": ({"busy_ratio": 1, "pcie_lanes": 4, "pcie_max_lanes": 16}, {}, {}),
    "XGMI link down": ({"xgmi_link_up": {"1": 0}}, {}, {}),
    "Oversubscribed": ({}, {"oversubscribed": {"queues": 1}}, {}),
    "Processes conflict": ({}, {"oversubscribed": {"xnack": 1}}, {}),
    "Copy slots used up": ({}, {"queues": {"sdma": 2}, "queue_slots": {"sdma": 2}}, {}),
    "Ring nearly full": ({}, {"hqd_backlog_max_ratio": 0.95}, {}),
    "No hardware scheduler": ({}, {"scheduler": "no_hws"}, {}),
    "Evicted": ({}, {}, {"evicted": 1}),
    "No progress": ({}, {}, {"no_progress_seconds": 45}),
}


def test_each_kind_of_trouble_is_found_on_its_gpu_alone(browser, cpx):
    addresses = [gpu["gpu"] for gpu in cpx.json("/api/v1/gpus")["gpus"]]
    expected = dict(zip(TROUBLES, addresses * 2))

    def edit(name, document):
        for title, address in expected.items() if name == "snapshot" else ():
            (gpu,) = [gpu for gpu in document["gpus"] if gpu["gpu"] == address]
            workload = next(row for row in document["workloads"] if row["gpu"] == address)
            for entity, changes in zip((gpu, gpu["partitions"][0], workload), TROUBLES[title]):
                entity.update(changes)

    with Proxy(cpx, edit) as proxy:
        browser.open(proxy.url)
        browser.click("#attention summary")
        titles = [text[1:] for text in browser.texts(".finding .badge")]
        assert sorted(zip(titles, browser.texts(".finding .address"))) == sorted(expected.items())
        assert set(titles[:5]) == {"Down", "Partitions missing", "Uncorrectable ECC",
                                   "Oversubscribed", "Processes conflict"}
        assert len(browser.texts(".finding.alarm .advice")) == 5

        before = browser.texts("#summary")
        wait_for(lambda: browser.texts("#summary") != before, "a refresh")
        assert browser.evaluate("document.querySelector('#attention details').open")
        browser.driver.get("about:blank")


@pytest.mark.parametrize("seconds, span, idle", [(20, "30 s", False), (61, "2 min", True),
                                                 (300, "5 min", True)])
def test_charts_widen_with_the_history_and_idleness_takes_a_minute(browser, demo, seconds, span,
                                                                   idle):
    def edit(_, document):
        for history in document.get("history", []):
            for column in "waves_mean", "waves_max", "queues_mean", "queues_max":
                history[column] = [None] * (300 - seconds) + [0] * seconds

    with Proxy(demo, edit) as proxy:
        browser.open(proxy.url + "#0000:e5:00.0")
        assert browser.texts(".pictures .gauge > p > .quiet") == [span, span]
        assert any("Idle holder" in text and "uid 1001" in text
                   for text in browser.texts(".finding")) == idle
        browser.driver.get("about:blank")


def test_behind_a_prefix_the_page_owns_up_to_a_lost_daemon_and_recovers(browser, demo):
    with Proxy(demo, lambda _, document: document.update(backend="live")) as proxy:
        browser.open(proxy.url)
        assert not browser.texts("#simulated, #offline")
        assert not browser.complaints()
        loaded = browser.evaluate("performance.getEntriesByType('resource').map(r => r.name)")
        assert loaded and all(url.startswith(proxy.url) for url in loaded)

        proxy.broken = True
        browser.wait_for("#offline", "The figures below are from")
        assert browser.texts("main.stale")

        proxy.broken = False
        wait_for(lambda: not browser.texts("#offline, main.stale"), "the page to recover")
        browser.click("#pause")
        assert browser.wait_for("#summary", "paused at")
        assert all("502" in complaint for complaint in browser.complaints())
        browser.driver.get("about:blank")
