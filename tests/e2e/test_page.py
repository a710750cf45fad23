"""The live page in headless Chromium: what it draws, and that it claims no more than is known."""

import errno
import json
import os
import re
import signal

import pytest

from harness import Daemon, run_wavegauge, wait_for
from harness.browser import Proxy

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
    browser.close_page()


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_oversubscription_comes_first_with_its_gpu_and_job(browser, open_node):
    daemon = open_node("oversubscription", 15).daemon
    crowded, calm = [gpu["gpu"] for gpu in daemon.json("/api/v1/gpus")["gpus"]]

    (finding,) = browser.wait_for(".finding:first-child", "Oversubscribed")
    assert crowded in finding and re.search("32 .*queues for 24 slots", finding)
    assert "Slurm job 4242" in finding and "4243" not in finding
    assert "a job is in trouble" in browser.texts("#verdict")[0]
    assert "GPU_MAX_HW_QUEUES" in finding
    assert browser.texts("#simulated")

    browser.wait_for(f'[data-gpu="{crowded}"] .gauge', "Slots 24 / 24")
    (letter,) = browser.texts(".finding:first-child .mark")
    wait_for(lambda: browser.texts(f'[data-gpu="{crowded}"] .slot').count(letter) > 20,
             "the job's slots")  # one that changes hands as it is read has no owner
    wait_for(lambda: len(browser.texts(f'[data-gpu="{calm}"] .slot.free')) == 20, "free slots")
    assert letter not in browser.texts(f'[data-gpu="{calm}"] .slot')
    browser.wait_for("#events tbody tr", "Oversubscribed")
    wait_for(lambda: browser.evaluate("document.querySelector('.waves .mean')?.getBBox().height"),
             "waves to be drawn")

    browser.click(".finding .address")
    browser.wait_for("#slots tbody tr", "Slurm job 4242")
    wait_for(lambda: browser.evaluate("document.querySelector('.queues .mean').getBBox().y < "
                                      "document.querySelector('.queues .budget').getBBox().y"),
             "queues to be drawn above the budget")


def test_culprit_is_named_beyond_the_series_limit_and_ranked_by_the_cause(browser, scenario):
    scenario("oversubscription-processes", "--collector.workload.limit=1")

    browser.wait_for(".finding", "16 processes for 13 VMIDs")
    assert browser.texts(".finding:first-child .name") == ["Slurm job 4243", "Slurm job 4242"]
    assert browser.texts(".holders .usage") == ["12 queues · 6.0 GiB", "4 queues · 2.0 GiB"]


def test_hostile_names_stay_text(browser, scenario):
    scenario("hostile-names")

    browser.wait_for("#processes td", MARKUP[:15])  # the kernel keeps 15 bytes of a name
    browser.wait_for(".holders", MARKUP)
    browser.wait_for("#events td", MARKUP[:15])
    assert browser.evaluate("document.querySelectorAll('main :is(img, script, b)').length") == 0
    assert not re.search(r"[\x00-\x1f]", browser.texts("main")[0])


@pytest.mark.parametrize("view", ["", "?q=4242"])
def test_every_string_of_the_api_stays_text(browser, open_node, view):
    def poison(value):
        if isinstance(value, str):
            return f'"\'>{MARKUP}\u202e{value}'
        if isinstance(value, dict):
            return {key: poison(item) for key, item in value.items()}
        return [poison(item) for item in value] if isinstance(value, list) else value

    open_node("sick", 40, view, lambda _, document: document.update(poison(document)),
              options=["rings"])
    tables = ["reports .report"] if view else ["reports td", "incidents td", "boards td"]
    for part in ["processes td", "events td", "findings", *tables]:
        browser.wait_for(f"#{part}", MARKUP)
    while browser.texts("[aria-expanded=false]"):
        browser.click("[aria-expanded=false]")

    assert browser.wait_for(".past-findings" if view else "#incidents .details", MARKUP)
    assert browser.evaluate("document.querySelectorAll('main img, [onerror]').length") == 0
    assert "\u202e" not in browser.texts("main")[0]
    assert browser.evaluate("[...document.querySelectorAll('main a')]"
                            ".every(a => a.pathname === location.pathname)")


def test_sleeping_card_is_no_trouble_and_shows_no_false_zero(browser, open_node):
    open_node("laptop", 20)
    card = '[data-gpu="0000:03:00.0"]'

    browser.wait_for(f"{card} .badge", "Asleep")
    browser.wait_for("#unavailable tbody tr", "sensorsasleep")
    busy, _, _, temperature, power, clock = browser.texts(f"{card} dd")
    assert {busy, power, temperature, clock} == {"–"}
    assert not browser.texts("main .critical, main .warning")
    assert browser.wait_for('[data-gpu="0000:c4:00.0"] .absent', "not read")


@pytest.mark.parametrize("name, selector, text", [
    ("empty", "#verdict", "No GPU"), ("gaudi", ".holders", "Slurm job 4242")])
def test_node_without_an_amd_gpu(browser, scenario, name, selector, text):
    scenario(name)
    assert browser.wait_for(selector, text)
    assert not browser.texts(".queue-bar")


def test_64_partitions_and_one_gpu_of_them(browser, cpx):
    browser.open(cpx.url)
    wait_for(lambda: len(browser.texts(".slot-strip .owner-0")) == 64, "the slots of 64 partitions")
    assert browser.texts(".line .owner .name") == ["4242"] * 64

    address = browser.texts(".card h3")[2]
    browser.click(f'.card a[href="#{address}"]')
    browser.wait_for("#slots")
    assert browser.texts(".card h3") == [address]
    assert browser.texts(".partition h4") == [f"Partition {number}" for number in range(8)]
    assert set(browser.texts("#processes .address")) == {address}

    browser.click(".back a")
    wait_for(lambda: len(browser.texts(".card")) == 8, "the overview")


def test_going_back_restores_the_scroll_position_and_the_focus(browser, cpx):
    browser.open(cpx.url, height=500)
    address = browser.texts(".card h3")[-1]
    browser.evaluate("document.querySelector('.card:last-child a').focus()")
    top = wait_for(lambda: browser.evaluate("scrollY"), "the page to scroll")

    browser.driver.switch_to.active_element.send_keys("\n")
    browser.wait_for("#slots")
    assert browser.evaluate("[scrollY, document.activeElement.textContent]") == [0, "← All GPUs"]

    browser.driver.back()
    wait_for(lambda: len(browser.texts(".card")) == 8, "the overview")
    assert browser.evaluate("[scrollY, document.activeElement.textContent]") == [top, address]


@pytest.mark.parametrize("fragment, cards, note", [
    ("0000:E5:00.0", ["0000:e5:00.0"], ""), ("e5:00.0", ["0000:e5:00.0"], ""),
    ("0000:ff:00.0", [], " This node has no GPU 0000:ff:00.0.")])
def test_a_fragment_chooses_its_gpu_or_says_that_there_is_none(browser, demo, fragment, cards,
                                                               note):
    browser.open(f"{demo.url}#{fragment}")
    assert (browser.texts(".card h3"), browser.texts(".back")) == (cards, ["← All GPUs" + note])


def test_a_job_without_a_process_is_shown_and_found_by_its_name(browser, demo):
    browser.open(demo.url)
    browser.wait_for("#jobs", "4166")
    browser.search("interactive")
    assert browser.texts("#jobs .name") == ["Slurm job 4166"]
    (card,) = browser.texts(".card")
    assert "0000:e5:00.0" in card and "allocated, no process" in card


def test_any_of_a_thousand_jobs_is_found_by_its_id(browser, open_node):
    daemon = open_node("crowded", 5).daemon
    browser.click("#pause")
    browser.wait_for("#jobs h2", "1,000")
    ids = sorted(row["workload_id"] for row in daemon.json("/api/v1/workloads")["workloads"])

    browser.click("#jobs th button")
    first_page = browser.texts("#jobs .name")
    assert first_page == [f"Slurm job {job}" for job in sorted(ids, key=int)[:25]]
    browser.click("#jobs .pager button:last-child")
    assert browser.texts("#jobs .name") == [f"Slurm job {j}" for j in sorted(ids, key=int)[25:50]]
    wait_for(lambda: len(browser.texts(".finding")) == 6, "the first findings")
    browser.click("#findings > button")
    wait_for(lambda: len(browser.texts(".finding")) >= 64, "a finding for each partition")

    for job in ids[0], ids[646], ids[-1]:
        browser.search(job)
        assert set(browser.texts("#jobs .name, #processes .name")) == {f"Slurm job {job}"}
        assert len(browser.texts(".card")) == 1 and job in browser.texts(".line .name")
        assert browser.texts("main .name")[0] == f"Slurm job {job}"
        assert browser.texts(".finding .name")[0] == f"Slurm job {job}"
    assert browser.driver.current_url.endswith(f"q={ids[-1]}")

    browser.search("x")
    assert browser.texts("#jobs p") == ["None here; 1,000 more outside the search."]


def assert_legible_and_inside_the_window(browser, width, scheme):
    browser.set_window(width=width, scheme=scheme)

    ground = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(ground) < 0.5) == (scheme == "dark")
    assert min(contrast(*pair) for pair in browser.evaluate(COLOURS)) >= 4.5
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert not browser.evaluate("[...document.querySelectorAll('.card, .gauge > p, .line .name')]"
                                ".filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)")
    # A phone shows every cell without a scroll to the right, and a desktop every sentence.
    assert not browser.evaluate("[...document.querySelectorAll(arguments[0])]"
                                ".filter(e => e.getBoundingClientRect().right > innerWidth)"
                                ".map(e => e.innerText)", "td" if width < 760 else "td.prose")


@pytest.mark.parametrize("node, seconds, view", [
    ("demo", 20, ""), ("cpx", 3, ""), ("sick", 40, "?q=4243"), ("sick", 40, "#0000:12:00.0")])
def test_page_is_legible_and_fits_the_window(browser, open_node, node, seconds, view):
    open_node(node, seconds, view, options=["rings"])
    browser.wait_for("#reports td")
    assert_legible_and_inside_the_window(browser, 1280, "light")
    assert_legible_and_inside_the_window(browser, 320, "dark")


def made_up_finding(name, gpu, level="warning"):
    return {"finding": name, "subject": "hardware", "level": level, "gpu": gpu, "workloads": [],
            "gpu_partition": None, "since_timestamp_seconds": 0, "summary": f"{name} is seen",
            "action": "replace", "advice": f"Mend {name}."}


def test_the_page_shows_the_daemons_findings_and_makes_none(browser, cpx):
    first, second, third = [gpu["gpu"] for gpu in cpx.json("/api/v1/gpus")["gpus"]][:3]
    findings = [made_up_finding("newer_than_the_page", second)]

    def edit(name, document):
        if name == "snapshot":
            document.update(verdict="warning", findings=findings)
            document["gpus"][0]["healthy"] = 1
            document["gpus"][0]["ecc_errors_total"] = {"umc": {"uncorrectable": 1}}

    with Proxy(cpx, edit) as proxy:
        browser.open(proxy.url)
        assert browser.texts(".finding .badge, .card header .badge")[:3] == [
            "▲Newer than the page", "✔OK", "▲Newer than the page"]
        assert browser.texts(".advice") == ["Replace Mend newer_than_the_page."]
        browser.evaluate("document.querySelector('.finding a').focus()")

        findings.insert(0, made_up_finding("worse", third, "critical"))
        browser.poll()
        browser.wait_for(".finding:first-child", "worse is seen")
        assert browser.evaluate("document.activeElement.textContent") == second
        cards_top = browser.evaluate("document.querySelector('#gpus').offsetTop")

        findings.pop()
        browser.poll()
        wait_for(lambda: len(browser.texts(".finding")) == 1, "the finding to end")
        assert browser.evaluate("document.querySelector('#gpus').offsetTop") == cards_top
        assert first not in browser.texts(".finding")[0]
        browser.close_page()


def test_a_sick_node_names_each_gpu_and_its_job(browser, scenario):
    scenario("sick")
    (finding,) = browser.wait_for(".finding.critical", "5 uncorrectable")
    assert "0000:12:00.0" in finding and "Slurm job 4242" in finding
    assert browser.texts(".finding.critical .action")[0] == "Reboot"
    assert browser.texts("#verdict") == ["✖This node is not well"]


def assert_nothing_is_claimed(browser):
    assert not browser.texts("main .fine")
    assert not re.search("No trouble|No GPU was found|No compute process", browser.texts("main")[0])


def test_a_stopped_sampler_turns_nothing_green(browser, scenario):
    daemon = scenario("stall")
    browser.wait_for(".holders", "Slurm job 4242")

    os.kill(daemon.sampler_pid, signal.SIGSTOP)
    try:
        browser.wait_for("#verdict", "Cannot tell")
        assert_nothing_is_claimed(browser)
        browser.wait_for("#unavailable tbody tr", "overdue")
        assert all(browser.column("unavailable", "Why"))
    finally:
        os.kill(daemon.sampler_pid, signal.SIGCONT)
    wait_for(lambda: "Cannot tell" not in browser.texts("#verdict")[0], "sight to return")


@pytest.mark.parametrize("option", [
    "--registers=off", "--no-collector.process", "--no-collector.hqd", "--no-collector.sensors",
    "--no-collector.ras", "--no-collector.events", "--collector.disable-defaults"])
def test_what_is_turned_off_is_not_taken_for_fine(browser, scenario, option):
    scenario("stall", option)
    browser.wait_for("#verdict", "cannot tell")
    assert_nothing_is_claimed(browser)


@pytest.mark.parametrize("name, source, error", [
    ("stall", "sys/class/kfd/kfd/proc", errno.EACCES),
    ("stall", "sys/class/kfd/kfd/proc", errno.EIO),
    ("stall", "sys/class/kfd/kfd/topology/nodes", errno.EACCES),
    ("stall", "sys/bus/pci/drivers/amdgpu", errno.EIO),
    ("gaudi", "proc/*/fd", errno.EACCES)])
def test_what_cannot_be_read_is_not_taken_for_fine(browser, start_daemon, tmp_path, name, source,
                                                   error):
    run_wavegauge("capture", tmp_path, f"--demo.scenario={name}")
    file = tmp_path / "wavegauge-capture.json"
    manifest = json.loads(file.read_text())
    for path in tmp_path.glob(source):
        manifest["paths"][str(path.relative_to(tmp_path))] = {"list": error}
    file.write_text(json.dumps(manifest))

    browser.open(start_daemon(f"--path.rootfs={tmp_path}", ready=False).url)
    browser.wait_for("#unavailable tbody tr", "fdinfo" if name == "gaudi" else os.strerror(error))
    assert_nothing_is_claimed(browser)
    browser.close_page()


def test_figures_that_have_aged_in_a_hidden_tab_give_no_verdict(browser, cpx):
    browser.open(cpx.url)
    browser.wait_for("#verdict .fine")
    seen = browser.evaluate("""(() => {
        const now = Date.now;
        Date.now = () => now() + 60000;
        document.dispatchEvent(new Event('visibilitychange'));
        Date.now = now;
        return [document.querySelectorAll('main .fine').length, document.title.slice(0, 3)];
    })()""")
    assert seen == [0, "(?)"]
    browser.wait_for("#verdict .fine")


@pytest.mark.parametrize("seconds, span", [(20, "30 s"), (61, "2 min"), (300, "5 min")])
def test_charts_widen_with_the_history(browser, demo, seconds, span):
    def edit(_, document):
        for history in document.get("history", []):
            for column in "waves_mean", "waves_max", "queues_mean", "queues_max":
                history[column] = [None] * (300 - seconds) + [0] * seconds

    with Proxy(demo, edit) as proxy:
        browser.open(proxy.url + "#0000:e5:00.0")
        wait_for(lambda: browser.texts(".pictures .gauge > p > .quiet") == [span, span], span)
        browser.close_page()


def test_behind_a_prefix_the_page_owns_up_to_a_lost_daemon_and_recovers(browser, demo):
    with Proxy(demo, lambda _, document: document.update(backend="live")) as proxy:
        browser.open(proxy.url)
        assert not browser.texts("#simulated, #offline")
        assert not browser.complaints()
        loaded = browser.evaluate("performance.getEntriesByType('resource').map(r => r.name)")
        assert loaded and all(url.startswith(proxy.url) for url in loaded)

        proxy.broken = ("/",)
        browser.poll()
        browser.wait_for("#offline", "The figures below are from")
        assert browser.texts("main.stale") and not browser.texts("main .fine")

        proxy.broken = ()
        browser.poll()
        wait_for(lambda: not browser.texts("#offline, main.stale"), "the page to recover")
        browser.click("#pause")
        assert browser.wait_for("#summary", "paused at")
        assert all("502" in complaint for complaint in browser.complaints())
        browser.close_page()
