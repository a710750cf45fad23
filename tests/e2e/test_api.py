"""The JSON API against docs/openapi.yaml and docs/api.md."""

import json
import pathlib
import re
from urllib.parse import quote

import jsonschema
import pytest

from harness import SOURCE_DIR, require_tool, run, run_wavegauge, unavailable, wait_for
from harness.certificates import bcrypt
from harness.openapi import SPEC, check_document, check_reply, resolve, strict, template_of

SCHEMAS = SPEC["components"]["schemas"]
FIXED_PATHS = [path for path in SPEC["paths"] if "{" not in path]
FILTERED_PATHS = [path for path in FIXED_PATHS if "parameters" in SPEC["paths"][path]["get"]]
MANUAL = (SOURCE_DIR / "docs/api.md").read_text()
SCENARIOS = re.findall(r"(?m)^  (\S+)",
                       run_wavegauge("--help-long").stdout.partition("\nScenarios")[2])


def events_of(daemon, *sources):
    return wait_for(lambda: {event["source"] for event in daemon.json("/api/v1/events")["events"]}
                    >= set(sources), f"events from {sources}")


def test_file_is_valid_openapi():
    path = pathlib.Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")
    if not path.exists():
        unavailable("openapi-specification is not installed")
    jsonschema.validate(SPEC, json.loads(path.read_text()))

    references = set(re.findall(r'"(#/components/[\w/]+)"', json.dumps(SPEC)))
    assert all(resolve({"$ref": reference}) for reference in references)
    assert {f"#/components/schemas/{name}" for name in SCHEMAS} <= references


def test_file_and_manual_have_every_route_of_the_source():
    source = (SOURCE_DIR / "daemon/http/routes.c").read_text()
    names = {"/api/v1/gpus/": "{gpu}", "/api/v1/jobs/": "{kind}/{id}",
             "/api/v1/boards/": "{board}"}
    routes = {path + names.get(path, "") for path in re.findall(r'{ "(/[^"]+)", answer', source)}

    assert routes | {"/metrics", "/", "/assets/{file}"} == set(SPEC["paths"])
    assert all(f"`{path}`" in MANUAL for path in routes)


@pytest.mark.parametrize("scenario, sources", [
    ("demo", ["kernel", "wavegauge"]), ("hostile-names", ["kernel"]), ("laptop", []),
    ("gaudi", []), ("virtual-function", []), ("empty", [])])
def test_every_reply_matches(start_daemon, scenario, sources):
    daemon = start_daemon("--demo", f"--demo.scenario={scenario}")
    events_of(daemon, *sources)
    paths = FIXED_PATHS + [f"/{link}" for link in re.findall(r'assets/[^"]+', daemon.get("/").text)]
    for gpu in daemon.json("/api/v1/gpus")["gpus"][:1]:
        paths.append(f"/api/v1/gpus/{gpu['gpu']}")
        paths += [f"{path}?gpu={gpu['gpu']}" for path in FILTERED_PATHS]
    for job in [job for job in daemon.json("/api/v1/jobs")["jobs"] if job["workload_id"]][:5]:
        paths.append(f"/api/v1/jobs/{job['workload_kind']}/{quote(job['workload_id'])}")

    for path in paths:
        check_reply(path, daemon.get(path))
    check_reply("/metrics", daemon.get("/metrics", {"Accept": "application/openmetrics-text"}))
    assert scenario == "empty" or set(map(template_of, paths)) == {
        path for path, methods in SPEC["paths"].items() if "get" in methods}


def test_dump_of_every_scenario_is_a_snapshot():
    assert {"demo", "cpx", "mes", "empty"} <= set(SCENARIOS)
    for scenario in SCENARIOS:
        dump = run_wavegauge("dump", "--format=json", "--demo", f"--demo.scenario={scenario}")
        snapshot = json.loads(dump.stdout)
        for key in "processes", "workloads", "queues":
            del snapshot[key][20:]  # the rest are copies, and the validator is slow
        check_document(snapshot, SCHEMAS["Snapshot"])


def test_errors_match(demo, start_daemon, tmp_path):
    for path in ["/api/v1/gpus/0000:ff:00.0", "/assets/none.js", "/api/v1/jobs/slurm/1",
                 *(f"{path}?gpu=0000:ff:00.0" for path in FILTERED_PATHS)]:
        check_reply(path, demo.get(path), 404)

    (tmp_path / "web.yml").write_text(json.dumps({"basic_auth_users": {"ada": bcrypt("secret")}}))
    guarded = start_daemon("--demo", f"--web.config.file={tmp_path}/web.yml", ready=False)
    for path in FIXED_PATHS:
        check_reply(path, demo.get(path, method="DELETE"), 405)
    for path in FILTERED_PATHS:
        check_reply(path, guarded.get(path), 401)


@pytest.mark.parametrize("spoil", [
    lambda gpu: gpu.pop("fan_rpm"),
    lambda gpu: gpu.update(surprise=1),
    lambda gpu: gpu.update(busy_ratio=98),
    lambda gpu: gpu.update(state="napping"),
    lambda gpu: gpu["partitions"][0].update(gpu_partition=None),
    lambda gpu: gpu["partitions"][0]["queues"].update(compute="5"),
])
def test_the_check_refuses_a_wrong_reply(demo, spoil):
    gpu = demo.json("/api/v1/gpus")["gpus"][0]
    check_document(gpu, SCHEMAS["Gpu"])
    spoil(gpu)
    with pytest.raises(AssertionError):
        check_document(gpu, SCHEMAS["Gpu"])


def test_keys_narrow_processes_and_workloads_and_nothing_else(demo):
    keys = "pid", "workload_id", "pod_name", "queues", "containers"
    whole = demo.json("/api/v1/snapshot")
    narrow = demo.json(f"/api/v1/snapshot?keys=none,,{',%20'.join(keys)}")

    for name in "processes", "workloads":
        assert narrow[name] == [{key: each[key] for key in keys if each.get(key) is not None}
                                for each in whole[name]]
    assert narrow["gpus"][0].keys() == whole["gpus"][0].keys()
    assert demo.json("/api/v1/processes?keys=none")["processes"][0] == {}


def test_each_metric_of_a_gpu_has_its_key(demo):
    def keys(schema, prefix):
        return {f"wavegauge_{start}{key}" for key in strict(SCHEMAS[schema])["properties"]
                for start in ("", prefix)}

    known = (keys("Gpu", "gpu_") | keys("Partition", "") | keys("Process", "process_")
             | keys("Workload", "workload_") | keys("Collector", "collector_"))
    served = {sample.name for sample in demo.metrics().samples if "gpu" in sample.labels}

    assert served - known - {"wavegauge_finding", "wavegauge_container_allocated"} == {
        f"wavegauge_{name}_info" for name in ("gpu", "partition", "process", "process_task")}


def test_history_ends_now_and_holds_what_was_seen(start_daemon):
    daemon = start_daemon("--demo", "--demo.scenario=isolation")

    def history():
        (entry,) = daemon.json("/api/v1/history")["history"]
        return None not in entry["waves_mean"][-2:] + entry["queues_mean"][-2:] and entry

    before = daemon.json("/api/v1/snapshot")["timestamp_seconds"]
    entry = wait_for(history, "two whole seconds")
    after = daemon.json("/api/v1/snapshot")["timestamp_seconds"]

    assert before < entry["end_timestamp_seconds"] <= after
    assert entry["queues_mean"][-1] == entry["queues_max"][-1] == 5
    assert entry["waves_mean"][-1] <= entry["waves_max"][-1]
    assert entry["waves_mean"][0] is None and entry["queues_max"][0] is None


def test_examples_of_the_manual_print_something(start_daemon):
    daemon = start_daemon("--demo")
    examples = re.findall(r"curl -s '?localhost:10075(/[^\s']+)'? \|\s+jq -[rc] '([^']+)'", MANUAL)

    assert len(examples) == MANUAL.count("curl ") > 0
    for path, program in examples:
        def printed():
            text = run(require_tool("jq"), "-rc", program, input=daemon.get(path).text).stdout
            return text.strip() and "null" not in text

        wait_for(printed, f"an answer to {program}", interval=0.2)
