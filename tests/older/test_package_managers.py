"""scripts/run where there is no apt, with stand-ins for rpm, dnf and zypper."""

import shutil

import pytest

from harness import SOURCE_DIR, run


@pytest.mark.parametrize("manager, jansson, advice", [
    ("dnf", "jansson-devel", "EPEL"), ("zypper", "libjansson-devel", "Package Hub")])
def test_it_asks_for_what_is_missing_and_says_that_the_names_are_untried(
        tmp_path, manager, jansson, advice):
    for tool in "bash", "dirname":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    stand_ins = {"rpm": '[ "$4" = gcc ]', manager: f'echo "$@" >{tmp_path}/asked; exit 1'}
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    result = run(SOURCE_DIR / "scripts/run", env={"PATH": str(tmp_path), "HOME": str(tmp_path)},
                 check=False)
    asked = (tmp_path / "asked").read_text().split()
    assert asked[0] == "install" and jansson in asked and "gcc" not in asked
    assert result.returncode == 1 and "untried" in result.stderr and advice in result.stderr
