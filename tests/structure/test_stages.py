"""Data flows one way through daemon/: a stage includes only earlier ones, and only reads them."""

import pathlib
import re
import shutil
import subprocess

import pytest

ROOT = pathlib.Path(__file__).parents[2]

# Each stage, with the types that it owns. The store is below the stages that keep things in it.
STAGES = {
    "ring": [],
    "sampler": [],
    "model": ["model", "gpu", "partition", "partition_process", "partition_workload", "workload",
              "allocation", "container", "collector_state", "readings", "reading_series"],
    "store": [],
    "activity": ["activities", "activity"],
    "findings": ["findings", "finding", "gpu_health", "trends"],
    "reports": ["reports"],
    "export": ["output"],
    "page": [],
    "receiver": [],
    "http": [],
    "service": [],
}
READERS = ["store", "activity", "findings", "reports", "export", "http"]
ORDER = list(STAGES)


def files_of(directory):
    return sorted(directory.rglob("*.[ch]"))


def test_a_stage_includes_only_earlier_ones():
    assert {path.name for path in (ROOT / "daemon").iterdir() if path.is_dir()} == set(STAGES)
    assert [(str(path), included) for stage in STAGES for path in files_of(ROOT / "daemon" / stage)
            for included in re.findall(r'#include "daemon/(\w+)/', path.read_text())
            if ORDER.index(included) > ORDER.index(stage)] == []


def compile_read_only(stage, tree, addition=""):
    """Compiles a stage with every pointer to an earlier stage's types made const. The earlier
    stages' functions keep their parameters, so a call of one that writes fails too."""
    earlier = ORDER[:ORDER.index(stage)]
    types = "|".join(name for each in earlier for name in STAGES[each])
    pointer = rf"(?<!const )(struct wg_(?:{types}) \*)"
    shutil.copytree(ROOT / "daemon", tree / "daemon")
    (tree / "daemon" / stage / "addition.c").write_text(addition)

    for path in files_of(tree / "daemon"):
        if path.is_relative_to(tree / "daemon" / stage):
            path.write_text(re.sub(pointer, r"const \1", path.read_text()))
        elif path.suffix == ".h":
            member = rf"(?m)^    {pointer}(?=[^=()]*?;)"
            path.write_text(re.sub(member, r"    const \1", path.read_text()))

    sources = (tree / "daemon" / stage).glob("addition.c" if addition else "*.c")
    return subprocess.run(
        ["cc", "-fsyntax-only", "-D_GNU_SOURCE", '-DWG_VERSION=""', "-Werror=discarded-qualifiers",
         "-Werror=incompatible-pointer-types", f"-I{tree}", f"-I{ROOT}", f"-I{ROOT}/include",
         *sources],
        capture_output=True, text=True)


@pytest.mark.parametrize("stage", READERS)
def test_a_stage_writes_into_no_earlier_one(stage, tmp_path):
    result = compile_read_only(stage, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("statement, is_allowed", [
    ("(void)pair->partition->gpu->up", True),
    ("pair->partition->gpu->up = 0", False),
    ("pair->workload->references++", False),
    ("wg_workload_unref(pair->workload)", False),
    ("((struct wg_gpu *)model->served[0].items[0])->up = 0", False),
])
def test_the_check_finds_a_write(statement, is_allowed, tmp_path):
    source = ('#include "daemon/model/internal.h"\n'
              "void probe(const struct wg_model *model, const struct wg_partition_workload *pair)"
              f"{{ {statement}; }}")
    assert (compile_read_only("findings", tmp_path, source).returncode == 0) == is_allowed
