"""What a missing mount or right costs a pod is said, with a step that fits a pod."""

import json
import os
import shutil

import pytest

from harness import run_wavegauge

IN_A_POD = {**os.environ, "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
ELSEWHERE = {key: value for key, value in IN_A_POD.items() if key != "KUBERNETES_SERVICE_HOST"}
EPERM, ENOENT, EACCES = 1, 2, 13


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    run_wavegauge("capture", root, "--demo")
    return root


@pytest.fixture
def node(captured, tmp_path):
    return shutil.copytree(captured, tmp_path / "node", symlinks=True)


def take_away(node, path, error):
    """ENOENT removes a directory. Any other error is what opening a file gives."""
    manifest = json.loads((node / "wavegauge-capture.json").read_text())
    if error == ENOENT:
        shutil.rmtree(node / path)
        manifest["paths"] = {name: facts for name, facts in manifest["paths"].items()
                             if not f"{name}/".startswith(f"{path}/")}
    else:
        manifest["paths"][path] = {"open": error}
    (node / "wavegauge-capture.json").write_text(json.dumps(manifest))


def look(node, environment):
    """The collectors that have a step, by name; and the findings about the pod."""
    snapshot = json.loads(
        run_wavegauge("dump", "--format=json", f"--path.rootfs={node}", env=environment).stdout)
    states = [state for owner in (snapshot, *snapshot["gpus"]) for state in owner["collectors"]]
    return ({state["collector"]: state for state in states if state["remedy"]},
            [each for each in snapshot["findings"] if each["finding"] == "pod_lacks_access"])


def test_a_pod_that_has_everything_lacks_nothing(captured):
    assert look(captured, IN_A_POD)[1] == []


@pytest.mark.parametrize("path, error, collector, step", [
    ("sys/class/kfd/kfd/topology/nodes/2/properties", EPERM, "topology", "privileged: true"),
    ("sys/kernel/debug/dri/0/amdgpu_fence_info", EACCES, "fences", "privileged: true"),
    ("dev/dri/renderD128", EPERM, "drm", "privileged: true"),
    ("sys/kernel/debug", ENOENT, "fences", "node's /sys"),
    ("dev", ENOENT, "drm", "node's /dev"),
    ("proc", ENOENT, "owners", "node's /proc"),
    ("var/log/pods", ENOENT, "owners", "node's /var/log/pods"),
    ("var/log/containers", ENOENT, "owners", "/var/log/containers"),
])
def test_what_is_missing_is_a_finding_with_a_step_for_a_pod(node, path, error, collector, step):
    take_away(node, path, error)
    states, (finding,) = look(node, IN_A_POD)
    assert states[collector]["status"] != "ok" and step in states[collector]["remedy"]
    assert finding["subject"] == "monitoring" and collector in finding["summary"]
    assert "privileged" in finding["advice"]


def test_doctor_speaks_of_systemd_only_outside_a_pod(node):
    take_away(node, "sys/class/kfd/kfd/topology/nodes/2/properties", EPERM)
    take_away(node, "sys/kernel/debug/dri/0/amdgpu_fence_info", EACCES)
    for environment in IN_A_POD, ELSEWHERE:
        text = run_wavegauge("doctor", f"--path.rootfs={node}", env=environment, check=False).stdout
        for words in "DeviceAllow=", "Run as root":
            assert (words in text) == (environment is ELSEWHERE)
        assert ("securityContext" in text) == (environment is IN_A_POD)


def test_a_missing_proc_is_said_in_any_container(node):
    take_away(node, "proc", ENOENT)
    states, findings = look(node, ELSEWHERE)
    assert states["owners"]["status"] == "unsupported" and findings == []
