"""The prolog and epilog script on configurations that the real Slurm of CI does not have."""

import json
import os

import pytest

from harness import SOURCE_DIR, run, run_wavegauge, wait_for

SCRIPT = SOURCE_DIR / "packaging/slurm/slurm-allocation"


class Node:
    def __init__(self, root):
        self.root = root
        self.directory = root / "allocations"
        self.file = self.directory / "slurm-42.json"
        (root / "bin").mkdir()
        for program in ("squeue", "slurmd", "logger"):
            self.stand_in(program, "exit 1")

    def stand_in(self, program, script):
        path = self.root / "bin" / program
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def call(self, context, **variables):
        run(SCRIPT, env={
            "PATH": f"{self.root}/bin", "SLURM_SCRIPT_CONTEXT": context, "SLURM_JOB_ID": "42",
            "SLURMD_NODENAME": "gpu007", "SLURM_CONF": f"{self.root}/slurm.conf",
            "WAVEGAUGE_SLURM_SETTINGS": f"{self.root}/settings",
            "WAVEGAUGE_ALLOCATIONS": str(self.directory),
            "WAVEGAUGE_CGROUPS": f"{self.root}/cgroup", **variables})

    def start(self, gres="Name=gpu File=/dev/dri/renderD128", gpus="0", **variables):
        (self.root / "gres.conf").write_text(gres)
        os.utime(self.root / "gres.conf", (0, 0))
        self.call("prolog_slurmd", SLURM_JOB_GPUS=gpus, **variables)

    def allocation(self, key="devices"):
        def has_key():
            return self.file.exists() and key in json.loads(self.file.read_text())

        wait_for(has_key, f"the key {key}")
        return json.loads(self.file.read_text())


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    node.call("epilog_slurmd")
    wait_for(lambda: not node.file.exists(), "the file's removal")


@pytest.mark.parametrize("gres, gpus, minors", [
    ("Name=gpu File=/dev/dri/renderD[136,128-130]", "0,2", [136, 129]),
    ("name=gpu file=/dev/dri/renderD130,/dev/dri/renderD128 # two\r\n", "1", [128]),
    ("Name=nic File=/dev/null\nName=gpu \\\n  File=\"/dev/dri/renderD129\"\r\n", "0", [129]),
    ("NodeName=gpu[1-9],cpu007 Name=gpu File=/dev/dri/renderD128\n"
     "NodeName=login,gpu[001-003,005-999] Name=gpu File=/dev/dri/renderD[130-131]", "1", [131]),
    ("NodeName=gpu[0-1]0[6-7] Name=gpu File=/dev/dri/renderD140", "0", [140]),
    ("Name=gpu MultipleFiles=/dev/dri/card1,/dev/dri/renderD[128-129]\n"
     "Name=gpu MultipleFiles=/dev/dri/card9,/dev/dri/renderD[136-137]", "1", [136, 137]),
    ("Name=gpu File=/dev/dri/renderD[128-191]", "9,63", [137, 191]),
    ("Name=gpu File=/dev/dri/renderD128", "", []),
])
def test_indexes_count_this_nodes_files(node, gres, gpus, minors):
    node.start(gres, gpus)
    assert json.loads(node.file.read_text())["devices"] == [f"renderD{each}" for each in minors]


@pytest.mark.parametrize("gres", [
    "AutoDetect=rsmi\nName=gpu File=/dev/dri/renderD[128-129]",
    "Name=gpu Type=b File=/dev/dri/renderD128\nName=gpu Type=a File=/dev/dri/renderD129",
    "Include other.conf",
])
def test_slurmd_is_asked_once_where_it_may_reorder(node, gres):
    node.stand_in("slurmd", "for n in 129 128; do echo slurmd: Gres Name=gpu Type=a Count=1 "
                            "Index=$n File=/dev/dri/renderD$n >&2; done")
    node.start(gres)
    assert node.allocation()["devices"] == ["renderD129"]

    node.stand_in("slurmd", "exit 1")
    node.start(gres, "1", SLURM_JOB_ID="43")
    assert json.loads((node.directory / "slurm-43.json").read_text())["devices"] == ["renderD128"]
    node.call("epilog_slurmd", SLURM_JOB_ID="43")


@pytest.mark.parametrize("name, expected", [
    (b'a", "devices": [] \\ $(false) `false` * &', 'a", "devices": [] \\ $(false) `false` * &'),
    ("größe 🙂".encode(), "größe 🙂"),
    (b"\xff\x1b[2J\n\xed\xa0\x80\xc3", "??[2J?????"),
])
def test_a_name_stays_text(node, name, expected):
    node.start(SLURM_JOB_NAME=name)
    assert node.allocation()["name"] == expected

    dump = run_wavegauge("dump", "--demo", "--format=json", f"--path.allocations={node.directory}")
    assert expected in [row["job_name"] for row in json.loads(dump.stdout)["workloads"]]


@pytest.mark.parametrize("name, variables", [
    ("job_42", {}),
    ("job_42", {"SLURM_JOB_SLUID": "sEKNKTV3WPV500"}),
    ("sEKNKTV3WPV500", {"SLURM_JOB_SLUID": "sEKNKTV3WPV500"}),
])
def test_the_id_is_that_of_the_jobs_cgroup(node, name, variables):
    cgroup = node.root / "cgroup/system.slice/slurmstepd.scope" / name
    node.start(**variables)
    (cgroup / "step_batch").mkdir(parents=True)

    allocation = node.allocation("cgroup")
    assert allocation["cgroup"] == str(cgroup)
    assert allocation["workload_id"] == name.replace("job_", "")


def test_doctor_names_an_index_that_is_not_configured(node):
    node.start(gpus="0,5")
    doctor = run_wavegauge("doctor", "--demo", f"--path.allocations={node.directory}", check=False)
    assert f'{node.file}: this node has no device "GPU 5 of gres.conf"' in doctor.stdout


def test_it_neither_fails_nor_waits(node):
    node.start(WAVEGAUGE_ALLOCATIONS="/proc/nowhere")
    node.start(SLURM_JOB_ID="../42")
    (node.root / "settings").write_text("exit 7\n")
    node.start()
    assert not node.directory.exists()

    (node.root / "settings").write_text("if (")
    node.stand_in("squeue", f"until [ -e {node.root}/answer ]; do sleep 0.1; done; "
                            "echo '42|40_2|late'")
    node.start()
    assert "name" not in node.allocation()
    (node.root / "answer").touch()
    assert node.allocation("name").items() >= {"name": "late", "array_id": "40_2"}.items()


@pytest.mark.parametrize("file, line, is_private", [
    ("slurm.conf", "PrivateData=jobs", True),
    ("slurm.conf", "privatedata=usage,JOBS,users\r", True),
    ("conf.d/site.conf", "ClusterName=a PrivateData=jobs # why", True),
    ("slurm.conf", "#PrivateData=jobs", False),
    ("slurm.conf", "PrivateData=cloud # not jobs", False),
])
def test_jobs_that_slurm_hides_are_hidden_here_too(node, file, line, is_private):
    (node.root / "conf.d").mkdir()
    (node.root / file).write_text(line + "\n")
    node.start(SLURM_JOB_UID="1234")
    assert node.allocation()["uid"] == 1234
    assert (node.directory / "private").exists() == is_private
    assert node.file.stat().st_mode & 0o777 == (0o640 if is_private else 0o644)
