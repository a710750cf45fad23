"""Holds hw/amdgpu/log_wordings.def to the kernel's source, through the daemon's own parser."""

import collections
import functools
import re

import pytest

import messages
import source
from harness import BUILD_DIR, SOURCE_DIR, run

Row = collections.namedtuple("Row", "kind pattern")
TABLE = [Row(*found) for found in re.findall(
    r'^(?:DRIVER|KERNEL)\((\w+), "(.*)"\)$',
    (SOURCE_DIR / "hw/amdgpu/log_wordings.def").read_text(), re.M)]

# A line with one of these sounds like the death or the retirement of a GPU.
GRAVE = re.compile(
    r"\blost\b|unplug|inaccessible|unrecoverable|\bhung\b|\bhanged|\bdead\b|wedged|halt|fatal"
    r"|\bRMA\b|\bretire\b|bad status|(bad pages|records).*threshold|uncorrectable|poison.*consum"
    r"|no response|(fail\w* to|not) respon|ring buffer is full|giving up|\bCTF\b|emergency"
    r"|(gpu|asic|ring|link|mode1)\b.* reset.* (fail|end)|recovery (failed|disabled)|perm_failure"
    r"|ip_resume failed", re.I)

# Those that condemn no GPU, as patterns over "PATH: LINE".
HARMLESS = re.compile("|".join([
    # Displays and video engines. A ring that stays down times out, which starts a reset.
    r"/display/|/atombios_dp|/(amdgpu_)?(uvd|vce|vcn|vpe)[_.]",
    # A step of a reset or a start. The line with its outcome follows.
    r"IP block:\S+ is hung|(soft|psp mode 1|smu|Mode2|subordinate device) reset failed",
    r"reset via MES|detect hung queues|skip halt|unhalt after|should halt itself|si_halt_smc",
    # The line before it has a row.
    r"Please retire it|User defined threshold|System is going to shutdown|RMA CPER",
    # The table of bad pages, and the set-up of RAS. The GPU itself goes on working.
    r"RAS (table recovery|EEPROM reset|init harvest)|error injection|retire flip bits",
    r"does not support poison consumption",
    # Settings and notices.
    r": debug: |CTF (limit|Already)|Scheduling is .*on halt|hung db array",
    # amdgpu says this only once its reset has succeeded.
    r"device wedged",
]), re.I)

# The kinds that a kernel is known not to log.
MISSING = {
    "6.1": {"LOST", "MES_FULL", "RING_RECOVERED"},
    "6.12": {"RING_RECOVERED"},
    "backport": set(),
}

# These lines are put together from parts, or in an architecture's code.
TRACE_KINDS = {"DRIVER_FRAME", "TRACE_ENDS", "OOPS"}


@functools.cache
def classified(kernel):
    """Returns each line of that kernel as its path, its text, and its row or None."""
    lines = list(messages.lines(kernel))
    rows = run(BUILD_DIR / "tests/kernel/classify",
               input="".join(f"{line}\n" for _, line in lines)).stdout.split()
    assert len(rows) == len(lines) > 2000
    return [(path, line, TABLE[int(row)] if row != "-1" else None)
            for (path, line), row in zip(lines, rows)]


@pytest.mark.parametrize("kernel", source.KERNELS)
def test_every_grave_line_is_known(kernel):
    unknown = [f"{path}: {line}" for path, line, row in classified(kernel)
               if not row and re.match("drivers/(gpu|pci)/", path) and GRAVE.search(line)]
    unexplained = "\n".join(line for line in unknown if not HARMLESS.search(line))
    assert not unexplained, f"give each a row, or a reason in HARMLESS:\n{unexplained}"


@pytest.mark.parametrize("kernel", source.KERNELS)
def test_every_kind_is_found(kernel):
    found = {row.kind for _, _, row in classified(kernel) if row}
    assert {row.kind for row in TABLE} - found - TRACE_KINDS == MISSING[kernel]


def test_every_row_is_logged_by_some_kernel():
    found = {row for kernel in source.KERNELS for _, _, row in classified(kernel)}
    assert [row for row in TABLE if row not in found and row.kind not in TRACE_KINDS] == []
