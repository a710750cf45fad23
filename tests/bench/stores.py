"""Stores of any size, made of the boards and reports that the tests keep of format 1."""

import contextlib
import gzip
import json
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import SOURCE_DIR

FIRST_JOB = 7_000_000
MONTH_SECONDS = 30 * 86400
KEPT_LOGS = 8


def board_rows(board: dict[str, Any], boards: int, incidents: int) -> Iterator[tuple[str]]:
    """The first eight are those of the simulated node. The others have left it."""
    for index in range(1, boards + 1):
        count = incidents if index <= 8 else 2
        yield json.dumps({**board, "gpu": None, "serial": f"SIM{index:09}", "unique_id": None,
                          "incidents": [{
                              **board["incidents"][0],
                              "start_timestamp_seconds": time.time() - MONTH_SECONDS * age / count,
                              **({"log": []} if age > KEPT_LOGS else {}),
                          } for age in range(count, 0, -1)]}),


def report_rows(report: dict[str, Any], count: int) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Jobs of one to eight GPUs, whose figures all differ."""
    chance = random.Random(count)
    for job in range(FIRST_JOB, FIRST_JOB + count):
        gpus = [{**{key: round(value * chance.uniform(0.5, 1), 3) if value and key != "gpu"
                    else value for key, value in report["gpus"][0].items()},
                 "gpu": f"0000:{gpu}5:00.0"} for gpu in range(chance.choice([1, 1, 2, 4, 8]))]
        text = json.dumps({**report, "workload_id": str(job), "gpus": gpus}, separators=",:")
        yield (1000 + job % 50, f"slurm\0{job}\0\0\0\0\0".encode(),
               "".join(f"{gpu['gpu']}\0" for gpu in gpus).encode(), gzip.compress(text.encode(), 1))


def make_store(directory: Path, reports: int, boards: int, incidents: int) -> None:
    directory.mkdir(mode=0o700)
    path = shutil.copy(SOURCE_DIR / "tests/stores/format-1.db", directory / "store.db")
    with contextlib.closing(sqlite3.connect(path)) as store, store:
        (board,) = store.execute("SELECT json FROM boards").fetchone()
        (report,) = store.execute("SELECT json_gzip FROM reports").fetchone()
        store.executescript("DELETE FROM boards; DELETE FROM reports")
        store.executemany("INSERT INTO boards (json) VALUES (?)",
                          board_rows(json.loads(board), boards, incidents))
        store.executemany("INSERT INTO reports (uid, names, gpus, json_gzip) VALUES (?, ?, ?, ?)",
                          report_rows(json.loads(gzip.decompress(report)), reports))
