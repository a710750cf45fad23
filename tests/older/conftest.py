"""Systems on which wavegauge is installed as an operator would. tests/older/run prepares them."""

import os
import shutil

import pytest

from container import Container, Service
from harness import SOURCE_DIR, run, unavailable

BUILD_PATIENCE = 1800


@pytest.fixture(scope="session")
def tarball():
    return SOURCE_DIR / run(SOURCE_DIR / "scripts/tarball", timeout=BUILD_PATIENCE).stdout.strip()


@pytest.fixture(scope="session")
def unpacked(tarball, tmp_path_factory):
    directory = tmp_path_factory.mktemp("unpacked")
    run("tar", "--extract", "--file", tarball, "--directory", directory)
    (top,) = directory.iterdir()
    return top


def install_package(container, _):
    """Builds it there, from the work tree, which is gone before the installation."""
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
                  cwd=SOURCE_DIR).stdout
    container.path("/opt/source").mkdir()
    run("cp", "--archive", "--parents", "--target-directory", container.path("/opt/source"),
        *(name for name in listing.split("\0")[:-1] if os.path.lexists(SOURCE_DIR / name)),
        cwd=SOURCE_DIR)

    built = container.run("/opt/source/scripts/package", timeout=BUILD_PATIENCE)
    assert "warning:" not in built.stderr
    container.run("sh", "-c", "mv /opt/source/build/packages/*.deb /opt/wavegauge.deb")
    container.run("rm", "-r", "/opt/source")
    container.run("dpkg", "--install", "/opt/wavegauge.deb")


def install_tarball(container, request):
    """As a user's files under a strict umask, which the installed ones must not take after."""
    shutil.copy(request.getfixturevalue("tarball"), container.path("/opt/wavegauge.tar.gz"))
    container.run("sh", "-ec", """
        umask 077
        mkdir /opt/unpacked
        tar -xf /opt/wavegauge.tar.gz -C /opt/unpacked --strip-components=1 --no-same-permissions
        chown -R 1000:1000 /opt/unpacked
        /opt/unpacked/install
        mv /opt/unpacked /opt/moved""")


INSTALLATIONS = {
    "package-debian-11": ("WG_DEBIAN_11", install_package, "/usr"),
    "tarball-debian-11": ("WG_DEBIAN_11", install_tarball, "/usr/local"),
    "tarball-debian-12": ("WG_DEBIAN_12", install_tarball, "/usr/local"),
}


@pytest.fixture(scope="module", params=INSTALLATIONS)
def installed(request, tmp_path_factory):
    """The service, with the attribute `prefix`, after an installation that must have started it."""
    if os.geteuid() != 0:
        unavailable("booting a container needs root")
    root, install, prefix = INSTALLATIONS[request.param]

    with Container(os.environ[root], tmp_path_factory.mktemp("container")) as container:
        install(container, request)
        service = Service(container)
        service.prefix = prefix
        service.wait_until_ready()
        assert service.show("UnitFileState") == "enabled"
        yield service


@pytest.fixture
def demo(installed):
    installed.tls, installed.headers = None, {}
    installed.set_options("--demo")
    installed.systemctl("reset-failed", check=False)  # forgets the restarts, which are limited
    installed.restart()
    return installed
