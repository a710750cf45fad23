"""Usage: tables.py DIRECTORY. Writes the facts from the kernel's headers that the tests need."""

import os
import pathlib
import sys

import layouts
import registers
import source

TABLES = {
    "registers.tsv": registers.rows,
    "gpu_metrics.tsv": layouts.fixed_rows,
    "gpu_metrics_attrs.tsv": layouts.described_rows,
}


def main(directory):
    inputs = [source.driver_directory() / ".complete", *pathlib.Path(__file__).parent.glob("*.py")]
    changed = max(file.stat().st_mtime for file in inputs)
    directory.mkdir(parents=True, exist_ok=True)

    for name, rows in TABLES.items():
        table, partial = directory / name, directory / f"{name}.{os.getpid()}"
        if not table.exists() or table.stat().st_mtime < changed:
            partial.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows()))
            partial.replace(table)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
