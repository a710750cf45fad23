"""What the tarball asks of a host."""

import csv
import os
import pathlib
import re

import pytest

from harness import Metrics, run
from harness.terminal import Terminal

GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0",
         "libresolv.so.2", "librt.so.1"}
NEWEST = {"GLIBC": (2, 28), "LIBSYSTEMD": (239,)}


@pytest.fixture(scope="module")
def binaries(unpacked):
    """Maps each program and library to what objdump says of its dependencies."""
    found = {file: run("objdump", "--private-headers", file).stdout for file in unpacked.rglob("*")
             if file.is_file() and file.read_bytes().startswith(b"\x7fELF")}
    assert {"wavegauge", "wavegauge-client", "libcurl.so.4"} <= {file.name for file in found}
    return found


def test_no_symbol_is_newer_than_glibc_2_28_and_systemd_239(binaries):
    needs = {(file.name, library, version) for file, headers in binaries.items()
             for library, version in re.findall(r" (GLIBC|LIBSYSTEMD)_(\S+)$", headers, re.M)}
    assert {library for _, library, _ in needs} == set(NEWEST)
    assert [(name, library, version) for name, library, version in needs
            if tuple(map(int, version.split("."))) > NEWEST[library]] == []


def test_every_other_library_is_inside_and_is_looked_for_nowhere_else(binaries, unpacked):
    inside = unpacked / "lib/wavegauge"
    for file, headers in binaries.items():
        for name in set(re.findall(r"NEEDED +(\S+)", headers)) - GLIBC - {"libsystemd.so.0"}:
            assert (inside / name).exists(), file

        # An RPATH would also give our libraries to the host's libsystemd and name services.
        ((kind, path),) = re.findall(r"(RPATH|RUNPATH) +(\S+)", headers)
        assert kind == "RUNPATH"
        assert pathlib.Path(path.replace("$ORIGIN", str(file.parent))).resolve() == inside


def test_no_library_looks_into_the_directory_that_it_was_fetched_to(binaries):
    downloads = os.environ["WG_SYSROOT"].partition("/compiler/")[0].encode()
    assert [file.name for file in binaries if downloads in file.read_bytes()] == []


def test_each_library_has_its_licence(unpacked):
    directory = unpacked / "share/doc/wavegauge/licenses"
    with (directory / "libraries.tsv").open() as listing:
        rows = list(csv.DictReader(listing, delimiter="\t"))

    assert {row["file"] for row in rows} == {
        file.name for file in (unpacked / "lib/wavegauge").iterdir() if file.is_file()}
    for row in rows:
        assert set(os.listdir(directory / row["conda-forge package"])) > {"recipe"}, row


def test_both_programs_run_on_a_real_glibc_2_28(unpacked):
    sysroot = pathlib.Path(os.environ["WG_SYSROOT"])
    libsystemd = sysroot.parents[2] / "libraries/usr/local/lib/wavegauge/lib"
    loader = (sysroot / "lib64/ld-2.28.so", "--inhibit-cache", "--library-path",
              f"{unpacked}/lib/wavegauge:{sysroot}/lib64:{libsystemd}")
    options = {"env": {"LD_BIND_NOW": "1"}}

    dump = run(*loader, unpacked / "bin/wavegauge", "dump", "--demo", **options).stdout
    assert Metrics(dump).value("wavegauge_gpus") == 8

    # This loader cannot give it a command's name, so it gets as far as saying so.
    client = run(*loader, unpacked / "libexec/wavegauge/wavegauge-client", check=False, **options)
    assert client.returncode == 2 and "is a part of wavegauge" in client.stderr


def test_top_runs_where_it_was_unpacked_and_knows_the_terminal(unpacked):
    with Terminal(unpacked / "bin/wavegauge", "top", "--demo", TERM="xterm-256color") as terminal:
        assert "exit status" not in terminal.wait_for("8 GPUs")
        terminal.press("q")
        terminal.wait_for("exit status 0")
