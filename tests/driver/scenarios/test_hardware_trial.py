"""The trial that tests/hardware/run makes on a real GPU, here on the pretend one."""

import io
import pathlib
import re
import tarfile

import pytest

from harness import Metrics, run_wavegauge
from hip import written

TRIAL = "python3 -B /opt/trial/trial.py /usr/bin/wavegauge {} /tmp/trial.tar.gz"
PARAMETERS = "/sys/module/fakegpu/parameters"


def run_trial(node, client="/bin/hipclient"):
    status, output = node.guest.execute(TRIAL.format(client))
    return status, output.decode()


def assert_no_name_and_no_address(capture):
    """All of a real process's addresses lie above 2^46."""
    memory, = capture.glob("proc/*/mem")
    assert not re.search(r"^[0-9a-f]{9}", memory.with_name("maps").read_text(), re.MULTILINE)
    assert max(set(memoryview(memory.read_bytes()).cast("Q")) - {(1 << 64) - 1}) < 1 << 46
    for file in filter(pathlib.Path.is_file, capture.rglob("*")):
        assert not re.search(rb"wait_for_peer|hipclient|libhsa", file.read_bytes()), file


@pytest.mark.kernels("6.12")
def test_hip_trial_tells_what_holds_from_what_differs(node, tmp_path):
    """This chip's register passes a running kernel, which the trial must find out."""
    node.forget()
    with (written(node.guest, f"{PARAMETERS}/register_passes", 1),
          written(node.guest, f"{PARAMETERS}/memory_load", 0)):
        status, text = run_trial(node)

    assert status == 1 and "not seen" not in text, text
    assert re.findall(r"^DIFFERS +in (.*), the register", text, re.MULTILINE) == [
        "a lone kernel", "a sync", "an event across streams", "a graph"], text
    assert (text.count("\nDIFFERS"), text.count("\nholds")) == (4, 17), text
    assert re.search(r"stalled, by name: \d+ W of \d+, \d+ at rest; memory 0% busy", text)

    with tarfile.open(fileobj=io.BytesIO(node.guest.execute("cat /tmp/trial.tar.gz")[1])) as packed:
        packed.extractall(tmp_path)
    report = (tmp_path / "wavegauge-trial/report.txt").read_text()
    assert report in text and report.count("\n") == 22
    capture = tmp_path / "wavegauge-trial/capture"
    replay = run_wavegauge("dump", "--collector.rings", "--registers=off",
                           f"--path.rootfs={capture}")
    assert Metrics(replay.stdout).value("wavegauge_process_backlog_packets") == 2
    assert_no_name_and_no_address(capture)

    status, text = run_trial(node, "/bin/false")
    assert status == 2 and "The trial stopped: /bin/false ended when it was to start" in text

    job = node.start(1, aql=1)
    assert run_trial(node) == (
        2, f"This needs a machine that you can spare, and pid {job.pid} uses a GPU.\n")


@pytest.mark.kernels("backport")
@pytest.mark.machine(model="navi31")
def test_hip_trial_says_what_a_radeon_does_not_show(node):
    node.forget()
    with written(node.guest, f"{PARAMETERS}/memory_load", 0):
        status, text = run_trial(node)
    assert (status, text.count("\nholds")) == (0, 16), text
    assert len(re.findall(r"\nnot seen .* the register agrees .* not known to be safe", text)) == 5
