"""What scripts/image makes. The cluster's tests run it."""

import json
import lzma
import os
import tarfile

import pytest

from harness import SOURCE_DIR, run


@pytest.fixture(scope="module")
def layer(image):
    with tarfile.open(image) as archive:
        (manifest,) = json.load(archive.extractfile("manifest.json"))
        (name,) = manifest["Layers"]
        yield tarfile.open(fileobj=archive.extractfile(name))


def test_it_takes_at_most_30_mb_uncompressed(image):
    """Nearly all of it is Debian's libraries, and the programs cannot start without any of them."""
    assert image.stat().st_size <= 30_000_000


def test_it_holds_our_two_programs_and_no_shell_or_other(layer):
    programs = {file.name for file in layer
                if not file.isdir() and file.mode & 0o111 and ".so" not in file.name}
    assert programs == {"usr/bin/wavegauge", "usr/libexec/wavegauge/wavegauge-client"}
    assert not [file.name for file in layer if file.uid or file.mode & 0o6022]


def test_each_package_in_it_is_credited(layer):
    notices = lzma.open(layer.extractfile("usr/share/licenses/libraries.xz")).read().decode()
    for package in ("libc6", "libgnutls30", "libmicrohttpd12", "libcurl3-gnutls"):
        assert b"\nVersion: " in layer.extractfile(f"var/lib/dpkg/status.d/{package}").read()
        assert f"/{package}/copyright" in notices


@pytest.mark.parametrize("layout", ["oci-archive", "docker-archive"])
def test_both_layouts_have_the_settings_of_the_containerfile(image, layout):
    config = json.loads(run("skopeo", "inspect", "--config", f"{layout}:{image}").stdout)["config"]
    assert config == {"User": "10075:10075", "ExposedPorts": {"10075/tcp": {}},
                      "Env": ["PATH=/usr/bin"], "Entrypoint": ["/usr/bin/wavegauge"]}


def test_the_containerfiles_command_makes_the_same_image_to_the_byte(image, version, tmp_path):
    containerfile = SOURCE_DIR / "packaging/image/Containerfile"
    assert "\nRUN /source/scripts/image --root=/image\n" in containerfile.read_text()
    run(SOURCE_DIR / "scripts/image", f"--root={tmp_path}/root", preexec_fn=lambda: os.umask(0o077))
    run(SOURCE_DIR / "packaging/image/pack", tmp_path / "root", containerfile,
        f"wavegauge:{version}", tmp_path / "image.tar")
    run("cmp", image, tmp_path / "image.tar")
