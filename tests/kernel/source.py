"""The few files that the tests need, out of Debian's linux-source packages."""

import functools
import re
import shutil

from harness import run
from rig.downloads import BOOKWORM, SLOW, TRIXIE

WANTED = ["amdgpu/amdgpu_amdkfd_*.c", "include/*_ip_offset.h", "include/kgd_pp_interface.h",
          "include/asic_reg/gc*", "include/asic_reg/oss", "include/asic_reg/sdma*",
          "pm/swsmu/*_ppt.h"]
KERNELS = ["6.1", "6.12", "backport"]


def unpack(name, kernel, patterns, below=""):
    """A directory with the files of that kernel's source that match the patterns."""
    def keep_only_wanted(directory):
        (archive,) = directory.glob("usr/src/linux-source-*.tar.xz")
        run("tar", "--extract", "--file", archive, "--directory", directory,
            f"--strip-components={1 + below.count('/')}", "--wildcards",
            *(f"*/{below}{pattern}" for pattern in patterns), timeout=SLOW)
        shutil.rmtree(directory / "usr")

    if kernel != "backport":
        return BOOKWORM.unpack(name, f"linux-source-{kernel}", finish=keep_only_wanted)
    (package,) = TRIXIE.dependencies("linux-source/trixie-backports")
    return TRIXIE.unpack(name, package, finish=keep_only_wanted)


@functools.cache
def driver_directory():
    """Debian 12's own kernel knows neither the MI300 nor the tables that describe themselves."""
    return unpack("amdgpu-headers", "backport", WANTED, below="drivers/gpu/drm/amd/")


def without_comments(file):
    """Returns the file's text with its lines joined. Strings stay as they are."""
    text = file.read_text(errors="replace").replace("\\\n", " ")
    return re.sub(r'("(?:[^"\\\n]|\\.)*")|(?s:/\*.*?\*/)|//.*', lambda found: found[1] or "", text)


@functools.cache
def read(path):
    """A file below drivers/gpu/drm/amd, with its lines joined and without comments."""
    return without_comments(driver_directory() / path)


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
