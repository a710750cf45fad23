"""The live page's job reports and its history of the boards."""

from harness import wait_for


def test_an_ended_job_is_listed_beside_the_running_ones_and_has_its_report(browser, open_node):
    node = open_node("demo", 90).daemon
    reports = node.json("/api/v1/jobs")["jobs"]
    (ended,) = [report for report in reports if report["end_timestamp_seconds"]]
    assert ended["workload_id"] == "4301"

    browser.wait_for("#reports td")
    assert browser.column("reports", "Status").count("running") == len(reports) - 1
    for report, text in zip(reports, browser.column("reports", "What held it back"), strict=True):
        assert text.startswith((report["causes"] or [report])[0]["summary"])

    for name in "4301", "slurm/4301", "eval":
        browser.search(name)
        (text,) = browser.texts(".report")
        assert "Slurm job 4301" in text and "ended at" in text
        assert not browser.texts("#jobs td")
    pace = round(ended["gpus"][0]["packets_per_second"])
    assert browser.column("reports", "Packets/s") == [f"{pace:,}"]


def test_a_name_leads_to_the_report_with_the_causes_in_the_daemons_order(browser, open_node):
    def edit(name, document):
        for report in document["jobs"] if name.startswith("jobs") else []:
            report["causes"].append({"cause": "newer", "summary": "a later cause", "gpu": None,
                                     "advice": "mend it", "gpu_partition": None})
            report["not_watched"] = ["throttling"]

    node = open_node("stall", 40, edit=edit, options=["rings"]).daemon
    browser.evaluate("window.notReloaded = true")
    browser.click(".finding .name")

    browser.wait_for(".report", "running for 39 s")
    first, second = browser.texts(".causes li")
    assert first.startswith("Stalled for 87%") and "ncclDevKernel_Generic" in first
    assert "Look for a rank" in first and second == "A later cause Mend it"
    assert "Not watched: throttling" in browser.texts(".limits")[0]
    assert browser.evaluate("[window.notReloaded, search.value]") == [True, "slurm/4242"]

    node.seconds = 50
    browser.poll()
    wait_for(lambda: browser.column("reports", "Stalled") == ["44 s"], "the report to grow")


def test_a_kernel_and_a_rank_that_no_cause_names_are_still_shown(browser, open_node):
    def edit(name, document):
        for report in document["jobs"] if name.startswith("jobs") else []:
            report["causes"] = []
            report["gpus"][0].update(rank=0, host_state="blocked")

    open_node("stall", 40, "?q=4242", edit, options=["rings"])
    assert browser.wait_for(".kernel code", "ncclDevKernel_Generic")
    assert browser.column("reports", "Rank") + browser.column("reports", "Host") == ["0", "blocked"]


def test_a_report_that_is_too_old_for_the_list_is_asked_for_once(browser, open_node):
    def edit(name, document):
        if name == "jobs":
            document["jobs"] = [job for job in document["jobs"] if job["workload_id"] != "4301"]

    proxy = open_node("demo", 90, "?q=4301", edit)
    browser.wait_for(".report", "Slurm job 4301")

    polls = proxy.requests.count("/api/v1/snapshot")
    wait_for(lambda: browser.poll() and proxy.requests.count("/api/v1/snapshot") > polls + 1,
             "further polls")
    assert proxy.requests.count("/api/v1/jobs?workload_id=4301") == 1


def test_incidents_are_shown_with_their_board_and_evidence(browser, open_node):
    def edit(name, document):
        if name == "boards":
            document["boards"][2].update(present=False, gpu=None)

    node = open_node("sick", 20, edit=edit).daemon
    boards = node.json("/api/v1/boards")["boards"]
    browser.wait_for("#boards td")
    assert browser.column("boards", "Serial or id") == [board["serial"] for board in boards]
    assert browser.column("boards", "Incidents") == ["0", "1", "1", "0", "0", "0", "0"]
    assert browser.column("boards", "GPU")[2] == "was at 0000:25:00.0"
    assert "--path.state" in browser.texts("#boards .problem")[0]

    browser.click('#boards a[href="#0000:12:00.0"]')
    browser.wait_for("#incidents h2", "1 more on other GPUs")
    assert browser.column("incidents", "Board") == [boards[1]["serial"]]
    browser.click("#incidents td button")
    (text,) = browser.column("incidents", "What happened")
    assert "a fault of this board" in text and "uncorrectable ECC errors 5" in text
    assert boards[1]["incidents"][0]["log"][0]["message"] in text


def test_a_route_that_fails_costs_only_its_own_part(browser, open_node):
    proxy = open_node("stall", 4)
    browser.wait_for(".chart")
    proxy.broken = ("/api/v1/history", "/api/v1/jobs", "/api/v1/boards")
    browser.poll()
    wait_for(lambda: not browser.texts(".chart"), "the old charts to go")

    browser.driver.refresh()
    browser.wait_for("#reports .problem", "HTTP 502")
    browser.wait_for("#boards .problem", "HTTP 502")
    assert browser.texts("#verdict .fine") and not browser.texts("#offline")

    proxy.broken = ()
    wait_for(lambda: browser.poll() and browser.texts(".chart"), "the charts to return")
    browser.close_page()
    assert all("502" in complaint for complaint in browser.complaints())


def test_10000_processes_and_1000_reports_make_a_page_of_bounded_size(browser, open_node):
    def edit(name, document):
        if name == "snapshot":
            document["processes"] = [{**document["processes"][0], "pid": 100000 + number}
                                     for number in range(10000)]
        elif name == "jobs":
            document["jobs"] = [{**document["jobs"][0], "workload_id": f"9{number:03}",
                                 "end_timestamp_seconds": number} for number in range(1000)]

    open_node("stall", 40, edit=edit)
    browser.wait_for("#reports h2", "1,000")
    browser.click("#pause")
    assert browser.texts("#processes h2") == ["Processes 10,000"]
    assert browser.evaluate("document.querySelectorAll('main *').length") < 3000

    browser.click('#reports th [data-value="Status"]')
    assert browser.texts("#reports .name")[0] == "Slurm job 9999"
    browser.search("9123")
    assert browser.texts(".report .name") == ["Slurm job 9123"]
