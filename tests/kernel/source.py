"""The few files of amdgpu that the tables come from, out of Debian's newest linux-source."""

import functools
import re
import shutil

from harness import run
from rig.downloads import SLOW, TRIXIE

WANTED = ["amdgpu/amdgpu_amdkfd_*.c", "include/*_ip_offset.h", "include/kgd_pp_interface.h",
          "include/asic_reg/gc*", "include/asic_reg/oss", "include/asic_reg/sdma*",
          "pm/swsmu/*_ppt.h"]


def keep_only_wanted(directory):
    (archive,) = directory.glob("usr/src/linux-source-*.tar.xz")
    run("tar", "--extract", "--file", archive, "--directory", directory, "--strip-components=5",
        "--wildcards", *(f"*/drivers/gpu/drm/amd/{pattern}" for pattern in WANTED), timeout=SLOW)
    shutil.rmtree(directory / "usr")


@functools.cache
def driver_directory():
    """Debian 12's own kernel knows neither the MI300 nor the tables that describe themselves."""
    (package,) = TRIXIE.dependencies("linux-source/trixie-backports")
    return TRIXIE.unpack("amdgpu-headers", package, finish=keep_only_wanted)


@functools.cache
def read(path):
    """A file below drivers/gpu/drm/amd, with its lines joined and without comments."""
    text = (driver_directory() / path).read_text(errors="replace").replace("\\\n", " ")
    return re.sub(r"(?s:/\*.*?\*/)|//.*", "", text)


@functools.cache
def numbers(path):
    """The macros of a header that are plain numbers."""
    found = re.findall(r"^#define\s+(\w+)\s+\(?(0x[0-9a-fA-F]+|\d+)[UL]*\)?\s*$", read(path), re.M)
    return {name: int(value, 16 if value.startswith("0x") else 10) for name, value in found}


def body(text, opening):
    """What lies between a pattern and the next brace that begins a line."""
    match = re.search(opening + r"[^{;]*\{(.*?)^\}", text, re.S | re.M)
    assert match, f"the kernel no longer has {opening}"
    return match[1]
