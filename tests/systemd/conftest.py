"""One fresh clone is built, packaged and installed into one container, for all these tests."""

import os
import shutil

import pytest

from container import Container, Service
from harness import BUILD_DIR, SOURCE_DIR, require_tool, run, run_wavegauge, unavailable

BUILD_PATIENCE = 600


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The work tree as someone would get it from git, after a plain CMake build."""
    origin = tmp_path_factory.mktemp("origin")
    cloned = tmp_path_factory.mktemp("elsewhere") / "wavegauge"
    git = [require_tool("git"), "-c", "user.name=Test", "-c", "user.email=test@example.invalid",
           f"--git-dir={origin}", f"--work-tree={SOURCE_DIR}"]

    run("git", "init", "--bare", origin)
    run(*git, "add", "--all", cwd=SOURCE_DIR)
    run(*git, "commit", "--no-gpg-sign", "--message=The work tree", cwd=SOURCE_DIR)
    run("git", "clone", origin.as_uri(), cloned)

    # The release preset's directory and generator, so that the scripts find this work done.
    run("cmake", "-S", ".", "-B", "build/release", "-G", "Ninja", "-DBUILD_TESTING=OFF", cwd=cloned)
    run("cmake", "--build", "build/release", cwd=cloned, timeout=BUILD_PATIENCE)
    return cloned


@pytest.fixture(scope="session")
def packages(clone):
    """Maps ".deb" and ".rpm" to the files."""
    listing = run(clone / "scripts/package", timeout=BUILD_PATIENCE).stdout
    return {file.suffix: file for file in map(clone.joinpath, listing.split())}


@pytest.fixture(scope="session")
def container(tmp_path_factory):
    """Has a node's sysfs in /opt/node/sys, whose debugfs only root may enter."""
    if os.geteuid() != 0:
        unavailable("booting a container needs root")
    require_tool("systemd-nspawn")
    require_tool("mmdebstrap")
    root = BUILD_DIR / "system-root"
    run(SOURCE_DIR / "tests/systemd/make-root", root, timeout=BUILD_PATIENCE)

    node = tmp_path_factory.mktemp("capture") / "node"
    run_wavegauge("capture", "--demo.scenario=spx", node)
    (node / "sys/fs/cgroup").mkdir(parents=True, exist_ok=True)
    run("chmod", "-R", "a+rX", node)
    (node / "sys/kernel/debug").chmod(0o700)

    with Container(root, tmp_path_factory.mktemp("container")) as booted:
        shutil.copytree(node, booted.path("/opt/node"), symlinks=True)
        yield booted


@pytest.fixture
def service(container, packages):
    """The package, just installed, with the node's sysfs bound in. It is purged afterwards."""
    shutil.copy(packages[".deb"], container.path("/opt/wavegauge.deb"))
    with Service(container) as installed:
        installed.forget_journal()
        container.write(f"{Service.DROP_INS}/node.conf",
                        "[Service]\nBindReadOnlyPaths=/opt/node/sys:/sys\n")
        container.run("dpkg", "--install", "/opt/wavegauge.deb")
        yield installed

    container.run("dpkg", "--purge", "wavegauge")
    container.run("rm", "-rf", Service.DROP_INS, "/etc/wavegauge")
    container.run("systemctl", "reset-failed")
