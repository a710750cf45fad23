"""The prolog and epilog script, with stand-ins for what is hard to make a real Slurm do."""

import json

import pytest

from harness import BUILD_DIR, SOURCE_DIR, run, run_wavegauge, wait_for

SCRIPT = SOURCE_DIR / "packaging/slurm/slurm-allocation"
SLUID = "sEKNKTV3WPV500"
SCONTROL = """case $2 in
config) cat config ;;
node) echo '   Gres=gpu:mi300x:8(S:0-1),shard:8' ;;
hostnames) echo "$3" | tr , '\\n' ;;
esac"""

# It lists the jobs that it is asked for, unless they are in the file `ended`.
SQUEUE = """for job in $(echo "${3#--jobs=}" | tr , ' '); do
    key=${4#--format=}
    grep -qsx $job ended || { printf %s "${key%%|*}|$job|gpu007|40_2|"; cat name; echo '|.'; }
done"""


def listing(*gpus):
    return "".join(f"echo slurmd: Gres Name=gpu Type=a Count={count} File={files} Links=x >&2\n"
                   for count, files in gpus)


class Node:
    def __init__(self, root):
        self.root = root
        self.directory = root / "allocations"
        self.file = self.directory / "slurm-42.json"
        self.started = set()
        for directory in "bin", "etc", "cgroup":
            (root / directory).mkdir()
        (root / "config").write_text("PrivateData             = none\n")
        (root / "name").write_text("train")
        (root / "calls").touch()
        self.stand_in("scontrol", SCONTROL)
        self.stand_in("squeue", SQUEUE)
        self.stand_in("slurmd", listing(*[(1, f"/dev/dri/renderD{128 + n}") for n in range(8)]))
        self.stand_in("logger", "")

    def stand_in(self, program, script):
        path = self.root / "bin" / program
        path.write_text(f'#!/bin/sh\ncd {self.root}\necho {program} "$*" >>calls\n{script}\n')
        path.chmod(0o755)

    def calls(self, start):
        return [line for line in (self.root / "calls").read_text().splitlines()
                if line.startswith(start)]

    def call(self, context, job, **variables):
        run(SCRIPT, env={
            "PATH": f"{self.root}/bin:{BUILD_DIR}", "SLURM_SCRIPT_CONTEXT": context,
            "SLURM_JOB_ID": job, "SLURMD_NODENAME": "gpu007",
            "SLURM_CONF": f"{self.root}/etc/slurm.conf",
            "WAVEGAUGE_SLURM_SETTINGS": f"{self.root}/settings",
            "WAVEGAUGE_ALLOCATIONS": str(self.directory),
            "WAVEGAUGE_CGROUPS": f"{self.root}/cgroup", **variables})

    def start(self, gpus="0", job="42", **variables):
        self.started.add(job)
        self.call("prolog_slurmd", job, SLURM_JOB_GPUS=gpus, **variables)

    def allocation(self, key="devices", job="42"):
        file = self.directory / f"slurm-{job}.json"
        wait_for(lambda: file.exists() and key in json.loads(file.read_text()), f"the key {key}")
        return json.loads(file.read_text())

    def make_cgroup(self, name, step, slice_name="system.slice"):
        cgroup = self.root / "cgroup" / slice_name / "gpu007_slurmstepd.scope" / name
        (cgroup / step).mkdir(parents=True)
        return cgroup


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    for job in node.started:
        node.call("epilog_slurmd", job)
    assert not list(node.directory.glob("*slurm-[0-9]*"))


@pytest.mark.parametrize("gpus, given, minors", [
    ([(2, "/dev/dri/renderD136,/dev/dri/renderD128"), (1, "/dev/dri/renderD130")], "1,2",
     [128, 130]),
    ([(1, "/dev/kfd,/dev/dri/card9,/dev/dri/renderD136,/dev/dri/renderD137")], "0", [136, 137]),
    ([(1, "LINK")], "0", [140]),
    ([(1, "/dev/dri/renderD128")], "", []),
])
def test_indexes_count_what_slurmd_lists(node, gpus, given, minors):
    (node.root / "link").symlink_to("/dev/dri/renderD140")
    node.stand_in("slurmd", listing(*gpus).replace("LINK", f"{node.root}/link"))
    node.start(given)
    assert node.allocation()["devices"] == [f"renderD{each}" for each in minors]


def test_a_dynamic_node_is_described_to_slurmd(node):
    node.stand_in("slurmd", '[ "$5 $6 $7" = "-Z --conf Gres=gpu:mi300x:8,shard:8" ] || exit 1\n'
                  + listing((1, "/dev/dri/renderD129")))
    node.start()
    assert node.allocation()["devices"] == ["renderD129"]


def test_a_gpu_that_slurmd_does_not_list_is_in_the_log_and_in_doctor(node):
    node.stand_in("slurmd", "echo fatal: no record >&2; exit 1")
    node.start("5")
    node.allocation()
    assert node.calls("logger")[0].endswith("lists no GPU with a File. It ends: fatal: no record")
    doctor = run_wavegauge("doctor", "--demo", f"--path.allocations={node.directory}", check=False)
    assert f'{node.file}: this node has no device "GPU 5 of gres.conf"' in doctor.stdout


def test_jobs_that_share_a_gpu_cost_one_squeue_each_and_share_the_rest(node):
    jobs = [str(job) for job in range(100, 108)]
    for job in jobs:
        node.make_cgroup(f"job_{job}", "step_0")
        node.start(job=job)
    for job in jobs:
        assert node.allocation("name", job)["array_id"] == "40_2"
    assert sorted(call.split()[3] for call in node.calls("squeue")) == [f"--jobs={j}" for j in jobs]
    assert "nodelist" not in "".join(node.calls("squeue"))
    assert len(node.calls("slurmd -G")) == len(node.calls("scontrol show config")) == 1

    node.stand_in("slurmd", listing((1, "/dev/dri/renderD191")))
    (node.root / "etc/included.conf").touch()
    node.start()
    assert node.allocation()["devices"] == ["renderD191"]


def test_the_same_call_tells_whose_epilog_never_ran(node):
    for job, gpu in ("1", "0"), ("2", "0"), ("3", "1"):
        node.start(gpu, job)
        node.allocation("name", job)
    (node.root / "ended").write_text("1\n3\n")
    node.start()
    node.allocation("name")
    assert [file.stem[6:] for file in sorted(node.directory.glob("*.json"))] == ["2", "3", "42"]
    assert len(node.calls("squeue")) == 4


@pytest.mark.parametrize("is_requeued", [False, True])
def test_nothing_of_an_earlier_run_is_written_after_its_epilog(node, is_requeued):
    node.stand_in("squeue", f"mkdir first && until [ -e go ]; do sleep 0.05; done\n{SQUEUE}")
    node.stand_in("mv", '/bin/mv "$@"; status=$?; [ ! -e go ] || echo moved >>calls; exit $status')
    node.start("0")
    wait_for((node.root / "first").exists, "the first run's question")
    node.call("epilog_slurmd", "42")
    if is_requeued:
        node.start("5")
        node.allocation("name")

    (node.root / "go").touch()
    wait_for(lambda: node.calls("moved"), "the first run's attempt")
    assert node.file.exists() == is_requeued
    assert not is_requeued or node.allocation()["devices"] == ["renderD133"]


@pytest.mark.parametrize("name, expected", [
    (b'a", "devices": [] \\ $(false) `false` * &|', 'a", "devices": [] \\ $(false) `false` * &|'),
    ("größe 🙂".encode(), "größe 🙂"),
    (b"--help \xff\x1b[2J\xed\xa0\x80\xc3", "--help ??[2J????"),
    (b"x\n|42|gpu007|42|forged", "x"),
])
def test_a_name_stays_text(node, name, expected):
    (node.root / "name").write_bytes(name)
    node.start()
    assert node.allocation("name")["name"] == expected

    dump = run_wavegauge("dump", "--demo", "--format=json", f"--path.allocations={node.directory}")
    assert expected in [row["job_name"] for row in json.loads(dump.stdout)["workloads"]]


@pytest.mark.parametrize("version, setting, sluid, before, name, slice_name", [
    (2, "no", "", "42", "job_42", "system.slice"),
    (2, "no", SLUID, SLUID, SLUID, "hpc.slice/hpc-gpu.slice"),
    (2, "yes", SLUID, "42", "job_42", "hpc.slice"),
    (1, "no", SLUID, "42", "job_42", "system.slice"),
    (2, "no", SLUID, SLUID, "job_42", "system.slice"),  # this node's cgroup.conf is its own
])
def test_the_id_is_that_of_the_jobs_cgroup_before_there_is_one(node, version, setting, sluid,
                                                               before, name, slice_name):
    (node.root / "config").write_text(f"PrivateData = none\nCgroupJobIdPaths        = {setting}\n")
    if version == 2:
        (node.root / "cgroup/cgroup.controllers").touch()
    node.start(SLURM_JOB_SLUID=sluid)
    assert node.allocation()["workload_id"] == before

    cgroup = node.make_cgroup(name, "step_batch", slice_name)
    allocation = node.allocation("cgroup")
    assert (allocation["cgroup"], allocation["workload_id"]) == (str(cgroup), name.split("_")[-1])
    assert {allocation["workload_id"], allocation.get("alias", "")} == {"42", sluid}


def test_it_neither_fails_nor_waits(node):
    node.start(WAVEGAUGE_ALLOCATIONS="/proc/nowhere")
    node.start(job="../42")
    (node.root / "settings").write_text("exit 7\n")
    node.start()
    assert not node.directory.exists() and "cannot write" in node.calls("logger")[0]

    (node.root / "settings").write_text("if (")
    node.stand_in("scontrol", f"until [ -e go ]; do sleep 0.05; done\n{SCONTROL}")
    node.start()
    assert not node.file.exists()
    (node.root / "go").touch()
    assert node.allocation("name")["name"] == "train"


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("export ", " # why")])
def test_the_settings_as_people_save_them(node, start, end):
    (node.root / "settings").write_text(
        f"{start}WAVEGAUGE_ASK_SLURMCTLD=no\nWAVEGAUGE_ALLOCATIONS={node.root}/other{end}")
    node.directory = node.root / "other"
    node.make_cgroup("job_42", "step_batch")
    node.start()
    assert "name" not in node.allocation("cgroup") and not node.calls("squeue")


@pytest.mark.parametrize("setting, is_private", [
    ("jobs", True), ("accounts,jobs,usage", True), ("none", False), ("nodes,usage", False)])
def test_jobs_that_slurm_hides_are_hidden_here_too(node, setting, is_private):
    (node.root / "config").write_text(f"PrivateData             = {setting}\n")
    node.start(SLURM_JOB_UID="1234")
    assert node.allocation()["uid"] == 1234
    assert (node.directory / "private").exists() == is_private
    assert node.file.stat().st_mode & 0o777 == (0o640 if is_private else 0o644)


def test_a_job_goes_unnamed_while_slurm_has_not_said_whether_it_is_private(node):
    (node.root / "config").unlink()
    node.make_cgroup("job_42", "step_batch")
    node.start(SLURM_JOB_ACCOUNT="secret")
    assert not node.allocation("cgroup").keys() & {"name", "account", "array_id"}
    assert node.file.stat().st_mode & 0o777 == 0o640 and "may be private" in node.calls("logger")[0]


@pytest.mark.parametrize("arguments, words", [
    (["4244"], '"workload_kind" must be'), (["pbs/"], '"workload_id" must have'),
    (["pbs/1", "--uid=ada"], "expected a number"), (["pbs/1", "--cgroup=../x"], '"cgroup" must')])
def test_the_command_refuses_what_the_daemon_would(arguments, words):
    result = run_wavegauge("allocation", *arguments, check=False)
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr
