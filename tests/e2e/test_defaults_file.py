"""Every option in the defaults file applies, and so does every argument around it."""

import json

import pytest

from harness import run_wavegauge

FIRST, SECOND = "--demo.scenario=gaudi", "--no-collector.users"


def dump(path, variable, *later):
    """`variable` is systemd's reading of the file, which it also puts after the flag."""
    return run_wavegauge("dump", f"--defaults-file={path}", *(variable or "").split(), *later,
                         env={} if variable is None else {"WAVEGAUGE_OPTIONS": variable},
                         check=False)


@pytest.mark.parametrize("text, variable", [
    (f'WAVEGAUGE_OPTIONS="{FIRST} {SECOND}"', None),
    (f'WAVEGAUGE_OPTIONS="{FIRST} {SECOND}"', f"{FIRST} {SECOND}"),
    (f'WAVEGAUGE_OPTIONS="{FIRST} {SECOND}" # why', None),
    (f'WAVEGAUGE_OPTIONS="{FIRST} {SECOND}" # why', f"{FIRST} {SECOND}# why"),
    (f'export WAVEGAUGE_OPTIONS="{FIRST} {SECOND}"', None),
    (f'# why\rWAVEGAUGE_OPTIONS="{FIRST} {SECOND}"\r', None),
    (f'WAVEGAUGE_OPTIONS=--old\nexport WAVEGAUGE_OPTIONS="{FIRST} {SECOND}"', "--old"),
    ('WAVEGAUGE_OPTIONS="--overridden-by-a-drop-in"', f"{FIRST} {SECOND}"),
])
def test_the_options_and_later_arguments_apply(tmp_path, text, variable):
    (tmp_path / "defaults").write_text(text + "\n")
    snapshot = json.loads(dump(tmp_path / "defaults", variable, "--format=json").stdout)
    assert [gpu["vendor"] for gpu in snapshot["gpus"]] == ["intel"] * 2
    assert "users" not in [each["collector"] for each in snapshot["collectors"]
                           if each["status"] != "disabled"]


def test_a_file_that_gives_no_options_is_named(tmp_path):
    (tmp_path / "utf-16").write_text(f"WAVEGAUGE_OPTIONS={SECOND}", encoding="utf-16")
    for name, status, message in (("utf-16", 2, "save the file as UTF-8"),
                                  (".", 2, "Is a directory"), ("absent", 0, "does not exist")):
        result = dump(tmp_path / name, None, FIRST)
        assert result.returncode == status and message in result.stderr
