"""Where the daemon is blind, `check` and `top` claim nothing."""

import errno
import os
import re
import signal

from harness import WAVEGAUGE, Daemon, run_wavegauge, wait_for
from harness.terminal import Terminal
from harness.top import gpu_rows
from test_live import BUSY, OTHER, QUICK, node  # noqa: F401

GREEN = r"\x1b\[(\d+;)*[34]2m"
BLIND = "collector down", "hardware unseen"
WELL = "active", "working", "idle"
VALUES = "job user load waves queues vram power heat".split()


class Views:
    """What both commands say now. `rows` maps each GPU to its cells in `top`."""

    def __init__(self, daemon):
        check = run_wavegauge("check", "--expect-gpus=2", "--url", daemon.url, check=False)
        self.status, self.check = check.returncode, check.stdout
        self.top = run_wavegauge("top", "--url", daemon.url).stdout
        self.rows = {f"0000:{row['gpu']}": row for row in gpu_rows(self.top)}

    def lacks(self, gpu, *columns):
        return all(self.rows.get(gpu, {}).get(column, "?") == "?" for column in columns)

    def says(self, verdict):
        return self.check.startswith(f"{verdict}:") and self.top.startswith(f"{verdict}:")


def views_when(daemon, condition):
    def look():
        views = Views(daemon)
        print(views.check, views.top)
        return condition(views) and views

    return wait_for(look, "the views to follow", interval=0.3)


def sees_all(views):
    return views.says("OK") and not any(views.lacks(gpu, column) for gpu in (BUSY, OTHER)
                                        for column in ("load", "waves", "vram", "power"))


def test_a_source_that_is_denied_fails_or_blocks_is_admitted(node):  # noqa: F811
    faults = [
        (("fail", f"*/{BUSY}/mem_info_*_used", errno.EACCES), "WARNING", "memory", ["vram"]),
        (("fail", "*/94314/*/cu_occupancy", errno.EIO), "WARNING", "waves", ["waves"]),
        (("fail", f"*/{BUSY}/ras/*", errno.EIO), "UNKNOWN", "ras", []),
    ]
    with Daemon(node.rootfs, *QUICK) as daemon:
        for command, verdict, collector, lost in faults:
            views_when(daemon, sees_all)
            node.command(*command)
            views = views_when(daemon, lambda now: now.says(verdict) and now.lacks(BUSY, *lost))
            assert collector in views.check.splitlines()[0]
            assert views.rows[BUSY]["state"] in BLIND and views.rows[OTHER]["state"] not in BLIND
            node.command("clear")

        views_when(daemon, sees_all)
        node.command("block", f"*/{OTHER}/gpu_metrics")
        views = views_when(daemon, lambda now: now.status >= 2 and not now.top.startswith("OK"))
        assert views.lacks(OTHER, "load", "power", "heat") and not views.lacks(BUSY, "power")
        assert OTHER in views.check.splitlines()[0] and views.rows[OTHER]["state"] not in WELL
        node.command("clear")


def test_what_is_turned_off_is_a_blind_spot_and_never_zero():
    with Daemon("--demo.scenario=stall", "--collector.disable-defaults") as daemon:
        views = Views(daemon)
    assert "blind spot" in views.check.splitlines()[0] and "Processes cannot be seen" in views.top
    assert views.rows and all(views.lacks(gpu, *VALUES) for gpu in views.rows)


def test_a_stopped_sampler_leaves_no_value_and_nothing_green():
    with Daemon("--demo.scenario=spx") as daemon, \
            Terminal(WAVEGAUGE, "top", "--url", daemon.url) as terminal:
        terminal.wait_for(" OK ")
        assert re.search(GREEN, terminal.screen(with_colours=True))

        os.kill(daemon.sampler_pid, signal.SIGSTOP)
        try:
            views = views_when(daemon, lambda now: now.says("UNKNOWN"))
            assert views.status == 3 and "sampler" in views.check.splitlines()[0]
            assert len(views.rows) == 8 and all(
                views.lacks(gpu, *VALUES) and row["state"] == "sampler silent"
                for gpu, row in views.rows.items())
            assert "No process" not in views.top

            terminal.wait_for(" UNKNOWN ")
            assert not re.search(GREEN, terminal.screen(with_colours=True))
        finally:
            os.kill(daemon.sampler_pid, signal.SIGCONT)
        terminal.wait_for(" OK ")
