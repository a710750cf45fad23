"""doctor, capture and gaudi-memory, as an operator runs them."""

import json
import re
import tarfile

import pytest

from harness import SOURCE_DIR, Metrics, run_wavegauge

GPU = "0000:05:00.0"
MANIFEST = "wavegauge-capture.json"
STORED = SOURCE_DIR / "tests/captures"


def capture(directory, scenario):
    run_wavegauge("capture", directory, f"--demo.scenario={scenario}")
    return directory


def dump(*arguments):
    return Metrics(run_wavegauge("dump", *arguments).stdout)


def doctor(*arguments, status=0):
    """The report, and by GPU (or "Host") and collector the status and all that it says."""
    result = run_wavegauge("doctor", *arguments, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    sections = {}
    for heading, rows in re.findall(r"^(?:GPU )?(Host|[0-9a-f:.]+)\b.*\n((?:  .*\n)+)",
                                    result.stdout, re.MULTILINE):
        found = re.findall(r"^  (\w+) +(\w+)(.*\n(?:   .*\n)*)", rows, re.MULTILINE)
        sections[heading] = {name: (state, words) for name, state, words in found}
    return result.stdout, sections


def refuse(root, path, errno=13):
    """Makes a file of a capture fail to open."""
    manifest = json.loads((root / MANIFEST).read_text())
    manifest["paths"][path] = {"open": errno}
    (root / MANIFEST).write_text(json.dumps(manifest))


@pytest.fixture
def node(tmp_path):
    return capture(tmp_path / "node", "oversubscription")


def test_doctor_has_a_verdict_for_every_collector_that_the_metrics_have():
    text, sections = doctor("--demo")
    served = {(sample.labels.get("gpu") or "Host", sample.labels["collector"])
              for sample in dump("--demo").select("wavegauge_collector_status")}
    assert {(gpu, name) for gpu, rows in sections.items() for name in rows} == served
    assert len(sections) == 9
    assert sections[GPU]["waves"][0] == "ok"
    assert "simulated" in text and "No collector is down." in text
    assert "gaudi-memory" not in text


def test_doctor_names_the_file_and_the_step_and_fails(node):
    refuse(node, "sys/kernel/debug/dri/0/amdgpu_fence_info")
    text, sections = doctor(f"--path.rootfs={node}", status=1)
    state, words = sections[GPU]["fences"]
    assert state == "denied"
    assert "/sys/kernel/debug/dri/0/amdgpu_fence_info: Permission denied" in words
    assert "Run as root" in words
    assert sections["0000:15:00.0"]["fences"][0] == "ok"
    assert "1 collector is down." in text


@pytest.mark.parametrize("arguments, section, collector, state, step", [
    (["--demo.scenario=mes"], GPU, "hqd", "unsafe", "--registers=all"),
    (["--demo.scenario=stall", "--registers=off"], GPU, "waves", "unsafe", "--registers=safe"),
    (["--demo.scenario=stall", "--no-collector.ras"], "Host", "ras", "off", "--collector.ras"),
])
def test_the_step_that_doctor_gives_does_fix_it(arguments, section, collector, state, step):
    found, words = doctor(*arguments)[1][section][collector]
    assert found == state and step in words
    assert doctor(*arguments, step)[1][GPU][collector][0] == "ok"


def test_doctor_shows_the_findings_and_fails_on_a_critical_one():
    text, _ = doctor("--demo.scenario=sick", "--expect-gpus=8", status=1)
    assert "No collector is down." in text and text.endswith("Verdict: critical\n")
    assert "0000:12:00.0 has 5 uncorrectable ECC errors" in text and "Drain the node" in text

    assert "2 of 3 GPUs" in doctor("--demo.scenario=stall", "--expect-gpus=3", status=1)[0]
    assert "Slurm job 4242" in doctor("--demo.scenario=oversubscription", "--expect-gpus=2")[0]


def test_doctor_says_that_a_gpu_failed_to_wake(node):
    (node / f"sys/bus/pci/devices/{GPU}/power/runtime_status").write_text("error\n")
    text, sections = doctor(f"--path.rootfs={node}", status=1)
    assert f"{GPU} failed to wake" in text and "failed to wake" in sections[GPU]["sensors"][1]
    assert dump(f"--path.rootfs={node}").value("wavegauge_gpu_up", gpu=GPU) == 0


def test_doctor_without_a_gpu_is_no_failure_and_says_where_to_look(tmp_path):
    radeon = tmp_path / "sys/bus/pci/drivers/radeon" / GPU
    radeon.mkdir(parents=True)
    text, _ = doctor(f"--path.rootfs={tmp_path}")
    assert "lspci -k" in text
    assert f"{GPU}: its driver is radeon" in text


def test_outside_text_cannot_steer_doctors_terminal(node):
    (node / "sys/bus/pci/devices" / GPU / "product_name").write_text("a\033[2Jb\nGPU c\n")
    text, sections = doctor(f"--path.rootfs={node}")
    assert "a?[2Jb?GPU c" in text
    assert len(sections) == 3


def test_doctor_warns_about_the_gaudi_report():
    text, sections = doctor("--demo.scenario=gaudi")
    assert sections[GPU]["gaudi"][0] == "ok"
    assert "Warning: 'wavegauge gaudi-memory GPU'" in text


def test_the_gaudi_report_adds_up_to_the_used_memory():
    report = run_wavegauge("gaudi-memory", GPU, "--demo.scenario=gaudi").stdout
    used = dump("--demo.scenario=gaudi").value("wavegauge_gpu_memory_used_bytes", gpu=GPU)
    assert f"Allocations: 1, of {used:.0f} bytes" in report
    assert report in (SOURCE_DIR / "docs/support.md").read_text()


def test_the_gaudi_report_says_what_is_missing(tmp_path):
    wrong = run_wavegauge("gaudi-memory", GPU, "--demo", check=False)
    assert wrong.returncode == 1 and f"no Gaudi has the PCI address '{GPU}'" in wrong.stderr

    root = capture(tmp_path / "node", "gaudi")
    missing = run_wavegauge("gaudi-memory", GPU, f"--path.rootfs={root}", check=False)
    assert missing.returncode == 1 and "mount -t debugfs" in missing.stderr


def test_capture_refuses_a_directory_that_is_not_empty(tmp_path):
    (tmp_path / ".notes").write_text("mine")
    for target, cause in [(tmp_path, "not empty"), (tmp_path / ".notes", "Not a directory"),
                          (tmp_path / "a/b", "No such file")]:
        result = run_wavegauge("capture", target, "--demo", check=False)
        assert result.returncode == 1
        assert str(target) in result.stderr and cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".notes"]
    assert (tmp_path / ".notes").read_text() == "mine"


def test_no_name_or_id_of_the_node_is_anywhere_in_its_capture(tmp_path):
    private = {"comm", "user", "pod_namespace", "pod_name", "serial", "unique_id", "hive"}
    secrets = {}
    for sample in dump("--demo").samples:
        for label, value in sample.labels.items():
            if label in private and value not in ("", "root"):
                secrets[value] = label
        kind, workload = sample.labels.get("workload_kind"), sample.labels.get("workload_id")
        if workload:
            secrets[{"slurm": "job_", "user": "user-"}.get(kind, "") + workload] = kind
    assert private | {"slurm", "pod", "container", "unit", "user"} <= set(secrets.values())
    secrets |= {str(int(value, 16)): label for value, label in secrets.items()
                if label == "unique_id"}

    words = re.compile(rf"(?<![a-z])({'|'.join(map(re.escape, secrets))})(?![a-z])".encode())
    for path in capture(tmp_path, "demo").rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert not words.search(bytes(path.relative_to(tmp_path)) + b"\n" + content), path


def test_the_daemon_serves_a_capture_and_says_that_it_was_simulated(node, start_daemon):
    metrics = start_daemon(f"--path.rootfs={node}").metrics()
    assert metrics.value("wavegauge_queues", gpu=GPU, type="compute") == 32
    assert metrics.value("wavegauge_build_info", backend="simulated") == 1


def test_a_capture_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / MANIFEST).write_text('{"format": "wavegauge-capture", "version": 99}')
    result = run_wavegauge("dump", f"--path.rootfs={tmp_path}", check=False)
    assert result.returncode == 1 and result.stdout == ""
    assert "version 99" in result.stderr


@pytest.mark.parametrize("name", ["version-1-instinct", "version-1-gaudi"])
def test_a_stored_capture_still_gives_its_values(name, tmp_path):
    with tarfile.open(STORED / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path)
    metrics = dump(f"--path.rootfs={tmp_path}")
    expected = Metrics((STORED / f"{name}.prom").read_text()).samples
    assert len(expected) > 10
    for sample in expected:
        assert metrics.value(sample.name, **sample.labels) == sample.value, sample


def test_a_capture_without_sdma_registers_loses_only_those(tmp_path):
    with tarfile.open(STORED / "version-1-instinct.tar.gz") as archive:
        archive.extractall(tmp_path)
    metrics = dump(f"--path.rootfs={tmp_path}")
    gpu = "0000:05:00.0"
    assert metrics.value("wavegauge_queues", gpu=gpu, type="sdma") == 2
    assert metrics.value("wavegauge_sdma_slots_occupied", gpu=gpu) is None
    assert metrics.value("wavegauge_collector_status", gpu=gpu, collector="hqd", status="ok") == 1
