"""`wavegauge top` with no daemon, on the pretend Radeon. Each name has "nvtop" in it, which brings
that program and a terminal into the guest."""

import re

import pytest

from harness.top import gpu_rows, process_rows
from rig.monitors import AS_USER, NVTOP, TOP, Monitor
from rig.power_states import PowerStates

pytestmark = [pytest.mark.kernels("backport"), pytest.mark.machine(model="navi31")]

NVTOP_DEVICE = re.compile(
    r"Device 0 \[(?P<model>.*?) *\] PCIe GEN (?P<generation>\d)@ ?(?P<lanes>\d+)x "
    r"RX: N/A TX: N/A\n"
    r" GPU (?P<clock>\d+)MHz +MEM (?P<memory_clock>\d+)MHz +TEMP +(?P<edge>\d+).C +FAN +\d+% +"
    r"POW +(?P<power>\d+) / (?P<cap>\d+) W\n"
    r" GPU\[[| ]*(?P<load>\d+)%\] MEM\[[| ]*(?P<used>[\d.]+)Gi/(?P<size>[\d.]+)Gi\]\n")
NVTOP_PROCESS = re.compile(r"^ *(?P<pid>\d+) (?P<user>\S+) +0 +\w+ +\S+ +(?P<vram>\d+)MiB +\d+% +"
                           r"(?P<cpu>\d+%) +(?P<ram>\d+)MiB (?P<command>\S+)", re.M)


def screen_of(node, command, seconds):
    with Monitor(node.guest, command) as monitor:
        node.guest.run(f"sleep {seconds}")
        screen = monitor.screen()
    print(screen)
    return screen


def test_top_shows_every_reading_of_nvtop_and_agrees(node):
    """The patterns take all of nvtop's screen, so a reading that it gains fails them."""
    node.forget()
    clients = [node.start(1, aql=2, waves=320, vram=100), node.start(2, aql=2, waves=160, vram=50)]
    theirs, ours = screen_of(node, NVTOP, 4), screen_of(node, TOP, 8)

    device = NVTOP_DEVICE.search(theirs)
    row, = gpu_rows(ours)
    wanted = {
        "model": device["model"],
        "pcie": f"{device['generation']}.0x{device['lanes']}",
        "clock": f"{device['clock']}MHz",
        "mclk": f"{device['memory_clock']}MHz",
        "power": f"{device['power']}/{device['cap']}W",
        "load": f"{device['load']}%",
        "vram": f"{float(device['used']):.1f}/{float(device['size']):.1f}G",
        "fan": node.guest.run(f"cat {node.device()}/hwmon/*/fan1_input").strip() + "rpm",
    }
    assert {title: row[title] for title in wanted} == wanted
    assert f"edge {device['edge']}C" in ours

    rows = {row["pid"]: row for row in process_rows(ours)}
    processes = list(NVTOP_PROCESS.finditer(theirs))
    assert {each["pid"] for each in processes} == set(rows) == {str(each.pid) for each in clients}
    for process in processes:
        row = rows[process["pid"]]
        assert (row["user"], row["command"], row["cpu"]) == process.group("user", "command", "cpu")

        # nvtop rounds down, and we round to the nearest.
        for title in "vram", "ram":
            assert int(row[title].removesuffix("M")) - int(process[title]) in (0, 1)

    # nvtop has no load for a ROCm process.
    assert [rows[str(each.pid)]["load"] for each in clients] == ["~51%", "~26%"]


def test_top_unlike_nvtop_harms_no_radeon_while_it_stays_open(node):
    node.forget()
    with Monitor(node.guest, TOP) as monitor:
        PowerStates(node).visit_all()
        assert "sampled by top" in monitor.screen()
    node.forget()


def test_top_serves_a_user_as_nvtop_does_and_says_what_root_would_add(node):
    node.forget()
    client = node.start(1, aql=2, waves=320, vram=100)
    node.guest.run("chmod a+rw /dev/dri/renderD*")

    # The findings about collectors that are down need ten seconds.
    screen = screen_of(node, f"{AS_USER} {TOP}", 14)
    title, hint = screen.splitlines()[:2]
    assert title.startswith("1 GPU, sampled by top") and "Findings:" not in screen
    assert hint.startswith("Root would add: other users' graphics clients, the kernel log")
    row, = process_rows(screen)
    assert (row["pid"], row["load"], row["state"]) == (str(client.pid), "~77%", "working")
    assert gpu_rows(screen)[0]["state"] == "working"
