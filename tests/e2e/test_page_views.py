"""The live page's verdict, search and figures, at chosen moments of the scenarios."""

import time
import urllib.parse

import pytest

from harness import wait_for

FIRST, SECOND = "0000:05:00.0", "0000:15:00.0"

# Returns the name of each figure that is a dash, with the notes of its card or its table.
DASHES = """[...document.querySelectorAll('dd, .gauge strong, td')]
    .filter(e => e.textContent.includes('–'))
    .map(e => [e.dataset.title ?? e.parentElement.firstChild.textContent.trim(),
               [...e.closest('article, section').querySelectorAll('.notes li')]
                   .map(note => note.textContent)])"""


def query(browser):
    return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(browser.driver.current_url).query))


@pytest.mark.parametrize("scenario, seconds, gpu, verdict, card", [
    ("hot-plug", 35, SECOND, f"{SECOND} is gone", "This GPU is gone"),
    ("driver-reload", 27, FIRST, "2 GPUs are gone", "This GPU is gone"),
    ("repartition", 21, FIRST, f"{FIRST} is not judged yet", "no compute partition")])
def test_a_gpu_that_the_daemon_has_not_judged_is_not_green(browser, open_node, scenario, seconds,
                                                           gpu, verdict, card):
    node = open_node(scenario, seconds).daemon
    assert node.json("/api/v1/findings")["verdict"] == "ok"

    assert verdict in browser.texts("#verdict")[0]
    assert card in browser.texts(f'[data-gpu="{gpu}"]')[0]
    assert not browser.texts(f'#verdict .fine, [data-gpu="{gpu}"] .fine')
    assert "turned off" not in browser.texts("main")[0]


def test_the_verdict_state_and_slots_follow_a_stall(browser, open_node):
    node = open_node("stall", 4, options=["rings"]).daemon
    assert browser.texts("#verdict") == ["✔No trouble seen on 2 GPUs"]

    for node.seconds, state, verdict in [(18, "waiting", "a job needs a look"),
                                         (40, "stalled", "a job is in trouble")]:
        browser.poll()
        browser.wait_for("#jobs .state", state)
        assert browser.texts("#verdict")[0].endswith(verdict)
        assert browser.texts(".finding .process") == ["python3 (4100)"]
        assert "in ncclDevKernel_Generic" in browser.texts(".finding")[0]
        assert len(browser.texts(".slot.stalled")) == (state == "stalled")
        assert browser.texts(f'[data-gpu="{FIRST}"] .state')[0].startswith(state)


def test_a_state_is_the_daemons_whatever_the_figures_say(browser, open_node):
    def edit(name, document):
        if name == "snapshot":
            document["workloads"][0]["state"] = "newer_than_the_page"
            document["workloads"][1]["state"] = "stalled"
            document["workloads"].append({**document["workloads"][1], "gpu_partition": 1,
                                          "state": "idle", "host_state": "oom_killed"})

    open_node("stall", 40, edit=edit)
    assert browser.texts("#jobs .state") == [
        "newer_than_the_page", "1 stalled", "1 idle (host: OOM killed)"]
    assert not browser.texts(f'[data-gpu="{FIRST}"] .slot.stalled')
    assert browser.texts(f'[data-gpu="{SECOND}"] .slot.stalled')


def test_a_paused_page_keeps_its_verdict_and_gives_its_time(browser, open_node):
    node = open_node("stall", 4).daemon
    browser.click("#pause")
    node.seconds = 40
    browser.evaluate("(Date.now = () => new Date().getTime() + 60000, true)")
    browser.search("4242")

    moment = time.strftime("%H:%M:%S", time.localtime(1800000004))
    assert browser.texts("#verdict") == [f"✔No trouble seen on 2 GPUs as of {moment}, paused"]
    assert browser.texts(".card .badge") == ["✔OK"]

    browser.click("#pause")
    browser.wait_for("#verdict", "a job is in trouble")


def test_the_view_is_what_the_url_names(browser, open_node):
    open_node("demo", 20)
    jobs = browser.texts("#jobs .name")

    browser.click('.card a[href="#0000:a6:00.0"]')
    browser.driver.find_element("id", "search").send_keys("4242")
    assert browser.driver.current_url.endswith("?q=4242#0000:a6:00.0")

    browser.driver.back()
    wait_for(lambda: browser.texts("#jobs .name") == jobs, "all jobs")
    assert (query(browser), browser.evaluate("search.value")) == ({}, "")

    browser.driver.forward()
    browser.wait_for("#slots")
    assert browser.evaluate("search.value") == "4242"

    browser.click('.back a[href^="?"]')
    assert (query(browser), browser.texts(".card h3")) == ({}, ["0000:a6:00.0"])


def test_the_order_of_each_table_outlasts_a_reload(browser, open_node):
    open_node("demo", 20)
    unsorted = browser.column("processes", "PID")
    for table, title in ("processes", "PID"), ("jobs", "VRAM"), ("jobs", "VRAM"):
        browser.click(f'#{table} th [data-value="{title}"]')
    jobs = browser.texts("#jobs .name")

    browser.driver.refresh()
    browser.wait_for("#verdict")
    assert browser.column("processes", "PID") == sorted(unsorted, key=int, reverse=True) != unsorted
    assert browser.texts("#jobs .name") == jobs
    assert browser.texts("[aria-sort=ascending], [aria-sort=descending]") == ["VRAM", "PID"]


@pytest.mark.parametrize("view, others", [
    ("?q=4244", "more outside the search"), (f"#{FIRST}", "more on other GPUs"),
    ("?q=card0", "more on other GPUs")])
def test_what_a_filter_leaves_out_is_counted(browser, open_node, view, others):
    node = open_node("sick", 40, view).daemon
    events = len(node.json("/api/v1/events")["events"])

    assert browser.texts("#verdict") == ["✖This node is not well"]
    assert browser.texts("#events p") == [f"None here; {events} {others}."]
    assert browser.texts("#other-findings button") == [f"Findings: 3 {others}"]
    browser.click("#other-findings button")
    assert "5 uncorrectable" in browser.texts(".finding")[0]


def test_a_gpu_is_found_by_each_of_its_names(browser, open_node):
    node = open_node("demo", 20).daemon
    serial = node.json("/api/v1/gpus/0000:a6:00.0")["serial"]

    for name in "a6:00", "0000:A6:00.0", "card40", serial, "card40 vision":
        browser.search(name)
        assert browser.texts(".card h3") == ["0000:a6:00.0"], name
        assert browser.texts("#jobs .name") == ["Slurm job 4242"], name


def test_a_count_of_further_places_opens_their_list(browser, open_node):
    open_node("cpx", 3)
    assert browser.texts("#jobs td button") == ["+63"]
    browser.click("#jobs td button")
    assert len(set(browser.texts("#jobs .place"))) == 64


@pytest.mark.parametrize("scenario, beside", [
    ("stall", {".gauge": "Waves", ".readings div": "Power", "#processes th": "Waves"}),
    ("cpx", {".card .notes": "Waves", "#jobs th": "Waves"})])
def test_an_old_figure_has_its_age_beside_it(browser, open_node, scenario, beside):
    ages = {}

    def edit(name, document):
        for gpu in document["gpus"] if name == "snapshot" else []:
            for collector in gpu["collectors"]:
                collector["age_seconds"] = ages.get(collector["collector"], 1)

    open_node(scenario, 4, edit=edit)
    assert not browser.texts("#gpus .age, #jobs .age, #processes .age")

    ages.update(waves=46, sensors=46)
    browser.poll()
    browser.wait_for(".age", "46 s ago")
    for selector, figure in beside.items():
        texts = [text for text in browser.texts(selector) if text.startswith(figure)]
        assert texts and all("46 s ago" in text for text in texts)
    assert not [text for text in browser.texts(".gauge, th") if "Slots" in text and "ago" in text]


@pytest.mark.parametrize("scenario, seconds, text", [
    ("mi300a", 20, "It has no VRAM of its own"),
    ("gaudi", 20, "Queues, Waves, Backlog, GTT: not offered by this driver"),
    ("virtual-function", 20, "Busy, Hottest, Power, Clock: not reported by this device"),
    ("laptop", 20, "the GPU is suspended"), ("reset", 14, "reset")])
def test_each_dash_is_explained(browser, open_node, scenario, seconds, text):
    open_node(scenario, seconds)
    browser.wait_for("#reports h2 .quiet")
    assert any(text in note for note in browser.texts(".notes li"))

    dashes = browser.evaluate(DASHES)
    assert dashes or scenario == "mi300a"
    for name, notes in dashes:
        assert any(name in note.split(": ")[0].split(", ") for note in notes), name


def test_a_model_in_gtt_is_shown_for_the_gpu_the_job_and_the_process(browser, open_node):
    def edit(name, document):
        if name == "snapshot":
            for row in document["workloads"] + document["processes"]:
                row["gtt_bytes"] = 24 << 30
            for gpu in document["gpus"]:
                gpu["memory_used_bytes"]["gtt"] = 25 << 30

    open_node("laptop", 20, "#0000:c4:00.0", edit)
    assert "GTT25 / 252 GiB" in browser.texts(".readings div")
    assert browser.texts(".usage") == ["256 MiB · 24 GiB GTT"]
    assert browser.column("jobs", "GTT") == browser.column("processes", "GTT") == ["24 GiB"]
