"""The allocation directory on a real file system."""

import json
import os

import pytest

from harness import run_wavegauge, unavailable


def write(directory, job, **more):
    path = directory / f"{job}.json"
    path.write_text(json.dumps({"version": 1, "workload_kind": "slurm", "workload_id": str(job),
                                "devices": ["0000:05:00.0"], **more}))
    path.chmod(0o644)
    return path


def allocated(*arguments):
    snapshot = json.loads(run_wavegauge("dump", "--format=json", *arguments).stdout)
    return [row for row in snapshot["workloads"] if row["allocated"]]


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "allocations").mkdir(mode=0o755)
    return tmp_path / "allocations"


def options(directory):
    return "--demo", f"--path.allocations={directory}"


def test_doctor_names_every_bad_file_and_the_rest_count(directory):
    write(directory, 1).chmod(0o664)
    write(directory, 2).chmod(0o646)
    write(directory, 3, padding="x" * 70000)
    os.mkfifo(directory / "4.json")
    (directory / "5.json").mkdir()
    write(directory, 6)

    doctor = run_wavegauge("doctor", *options(directory), check=False)
    assert doctor.returncode == 1
    assert (f"{directory}/1.json: others than root and the daemon's user may write to it; "
            "also 2.json, 3.json, 4.json, 5.json\n") in doctor.stdout
    assert [row["workload_id"] for row in allocated(*options(directory))] == ["6"]


def test_a_relative_directory_is_not_below_the_root(directory, monkeypatch):
    write(directory, 1)
    monkeypatch.chdir(directory.parent)
    assert [row["workload_id"] for row in allocated(*options(directory.name))] == ["1"]


def test_another_users_file_is_refused(directory):
    if os.geteuid() != 0:
        unavailable("only root can give a file away")
    os.chown(write(directory, 1), 65534, 0)
    assert allocated(*options(directory)) == []


def test_a_directory_that_others_may_write_to_is_refused(directory):
    write(directory, 1)
    directory.chmod(0o1777)
    assert allocated(*options(directory)) == []
    assert f"{directory}: others" in run_wavegauge("doctor", *options(directory),
                                                   check=False).stdout


def test_a_capture_keeps_allocations_and_none_of_their_names(directory, tmp_path):
    names = {key: f"secret-{key}"
             for key in ("user", "name", "account", "queue", "array_id", "alias")}
    write(directory, 4187, comment="secret", **names,
          containers=[{"name": "secret", "devices": ["0000:05:00.0"]}])
    write(directory, "secret-ghost", cgroup="/secret")
    (directory / "secret.json").write_text("secret")
    capture = tmp_path / "capture"
    run_wavegauge("capture", capture, *options(directory))

    for path in capture.rglob("*"):
        assert "secret" not in str(path.relative_to(capture))
        assert path.is_dir() or b"secret" not in path.read_bytes(), path
    (row,) = allocated(f"--path.rootfs={capture}")
    assert (row["job_name"], row["containers"], row["processes"]) == ("name1", ["container3"], 1)
    assert "/refused" in run_wavegauge("doctor", f"--path.rootfs={capture}", check=False).stdout
