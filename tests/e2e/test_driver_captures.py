"""Captures of the real amdgpu on a pretend chip, against what its clients did."""

import tarfile

import pytest

from harness import SOURCE_DIR, Metrics, run_wavegauge

CAPTURES = sorted((SOURCE_DIR / "tests/captures").glob("driver-*.prom"))


def test_each_kernel_has_captures():
    assert len({path.name.split("-")[1] for path in CAPTURES}) >= 3


@pytest.mark.parametrize("values", CAPTURES, ids=lambda path: path.stem)
def test_a_replay_gives_what_the_clients_did(values, tmp_path):
    with tarfile.open(values.with_suffix(".tar.gz")) as archive:
        archive.extractall(tmp_path)
    options = ["--registers=all"] if values.stem.endswith("-all") else []
    replay = Metrics(run_wavegauge("dump", f"--path.rootfs={tmp_path}", *options).stdout)
    expected = Metrics(values.read_text()).samples

    assert len(expected) > 10
    assert [(sample, found) for sample in expected
            if (found := replay.value(sample.name, **sample.labels)) != sample.value] == []
    assert [sample.labels for sample in replay.select("wavegauge_collector_up")
            if not sample.value] == []
