"""One image and one cluster, for all these tests."""

import os
import pathlib
import shutil

import pytest

import monitoring
from cluster import HERE, REGISTRY, Cluster
from harness import BUILD_DIR, SOURCE_DIR, run, run_wavegauge, unavailable

# What a kubelet, a container runtime or systemd would change if it could.
SYSCTLS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
           "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes", "kernel/core_pattern",
           "kernel/hostname", "kernel/pid_max", "fs/file-max", "fs/nr_open", "net/ipv4/ip_forward"]


@pytest.fixture(scope="session")
def cache():
    """Also puts helm and kubectl on the path."""
    directory = pathlib.Path(run(HERE / "fetch", timeout=1200).stdout.strip())
    os.environ["PATH"] = f"{directory}/tools/bin:{os.environ['PATH']}"
    return directory


@pytest.fixture(scope="session")
def version():
    return run_wavegauge("--version").stdout.split()[1]


@pytest.fixture(scope="session")
def image():
    os.environ["WG_BUILD_DIR"] = str(BUILD_DIR)
    return SOURCE_DIR / run(SOURCE_DIR / "scripts/image", timeout=600).stdout.strip()


def state_of_this_machine():
    hierarchy = run("findmnt", "-nf", "--types=cgroup2", "--output=TARGET").stdout.strip()
    cgroup = pathlib.Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    return ({name: pathlib.Path("/proc/sys", name).read_text() for name in SYSCTLS},
            set(pathlib.Path(hierarchy, cgroup).glob("*kube*")))


@pytest.fixture(scope="module")
def booted(cache, image, tmp_path_factory):
    if os.geteuid() != 0:
        unavailable("a cluster needs root")
    sysctls, cgroups = state_of_this_machine()
    work = tmp_path_factory.mktemp("sleeper")
    (work / "root").mkdir()
    shutil.copy(cache / "root/bin/busybox", work / "root")
    run(SOURCE_DIR / "packaging/image/pack", work / "root", HERE / "sleeper.Containerfile",
        "sleeper:latest", work / "image.tar")

    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        assert cluster.path("/sys/fs/cgroup/cgroup.controllers").exists(), "not cgroup v2"
        cluster.run("skopeo", "copy", f"docker-archive:{work}/image.tar",
                    f"docker://{REGISTRY}/sleeper:latest")
        monitoring.define_kinds(cluster)
        yield cluster
    assert state_of_this_machine() == (sysctls, cgroups)


@pytest.fixture
def cluster(booted):
    yield booted
    print(booted.logs())  # pytest shows it only for a failed test
    booted.run("helm", "uninstall", "wavegauge", "--ignore-not-found")
    booted.run("kubectl", "delete", "daemonsets,services,pods,secrets", "--cascade=foreground",
               "--selector=component!=apiserver")
