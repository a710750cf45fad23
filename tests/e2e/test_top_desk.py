"""`wavegauge top` at a desk: with no daemon, on captured Radeons and APUs, in a real terminal."""

import json
import os
import pathlib
import re
import shutil
import tempfile

import psutil
import pytest

from harness import BUILD_DIR, SOURCE_DIR, WAVEGAUGE, run, run_wavegauge, unavailable, wait_for
from harness.cards import unpack_host
from harness.stand_in import StandIn, finding
from harness.terminal import Terminal
from harness.top import gpu_rows, process_rows

SMALL, LARGE = {"columns": 80, "lines": 24}, {"columns": 200, "lines": 50}
DRIVER_DESKS = ["7.3-navi31-all", "6.12-navi31", "7.3-navi48", "7.3-strix-halo",
                "6.12-strix-halo-gtt"]
REAL_DESKS = ["strixpoint-apu", "phoenix-apu", "vangogh-apu", "rx9070-rdna4", "rx7900xtx-rdna3",
              "rx7800xt-rdna3", "rx6900xt-rdna2", "rx5700xt-rdna1", "vega56-gfx9", "rx580-gfx8"]
AS_NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
GIB = 1 << 30


def unpack(name, root):
    run("tar", "-xzf", SOURCE_DIR / f"tests/captures/driver-{name}.tar.gz", "-C", root)
    return f"--path.rootfs={root}"


def snapshot_of(option):
    return json.loads(run_wavegauge("dump", "--format=json", option).stdout)


def both_screens(option):
    """Returns the small screen and the large one."""
    with Terminal(WAVEGAUGE, "top", option, **SMALL) as terminal:
        small = terminal.wait_for("Quit")
        terminal.resize(**LARGE)
        return small, terminal.wait_for(lambda text: "Quit" in text.splitlines()[49])


def assert_shows(screen, gpu, columns):
    """Every reading that the GPU has is on the screen, and the screen is in use."""
    def inner(key, label):
        return (gpu[key] or {}).get(label)

    wanted = []
    for value, scale, pattern in [
            (gpu["busy_ratio"], 100, "load {}%"), (gpu["power_watts"], 1, "power {}[/W]"),
            (gpu["power_cap_watts"], 1, r"\d/{}W"), (gpu["fan_rpm"], 1, "fan {}rpm"),
            (inner("clock_hertz", "graphics"), 1e-6, " clock {}[/M]"),
            (inner("clock_hertz", "memory"), 1e-6, "memory clock {}[/M]"),
            (inner("temperature_celsius", "edge"), 1, "edge {}C"),
            (gpu["pcie_lanes"], 1, r"PCIe \d\.0x{}\b")]:
        if value is not None:
            wanted.append(pattern.format(int(value * scale + 0.5)))
    for pool in "vram", "gtt":
        if size := inner("memory_size_bytes", pool):
            used = inner("memory_used_bytes", pool)
            wanted.append(f"{pool.upper()} {used / GIB:.1f}/{size / GIB:.1f}G")
    if gpu["temperature_celsius"]:
        wanted.append(f"heat {int(max(gpu['temperature_celsius'].values()) + 0.5)}[/C]")

    assert wanted and [each for each in wanted if not re.search(each, screen)] == [], screen
    assert sum(not line.strip() for line in screen.splitlines()) <= 3, screen
    assert any(len(line) == columns and line.endswith("┐") for line in screen.splitlines())
    assert "unseen" not in screen and "sampled by top" in screen


@pytest.mark.parametrize("name", DRIVER_DESKS)
def test_the_real_drivers_desks_show_every_reading_and_process(tmp_path, name):
    option = unpack(name, tmp_path)
    snapshot = snapshot_of(option)
    states = {each["workload_id"]: each["state"] for each in snapshot["workloads"]}

    for screen, size in zip(both_screens(option), (SMALL, LARGE)):
        assert_shows(screen, snapshot["gpus"][0], size["columns"])
        rows = {int(row["pid"]): row for row in process_rows(screen)}
        assert rows and set(rows) == {each["pid"] for each in snapshot["processes"]}
        for process in snapshot["processes"]:
            row = rows[process["pid"]]
            assert row["vram"] == f"{process['vram_bytes'] / (1 << 20):.0f}M"
            assert row["state"] == states[process["workload_id"]].replace("unknown", "?")


@pytest.mark.parametrize("name", REAL_DESKS)
def test_real_desks_show_every_reading_and_nothing_like_a_fault(tmp_path, name):
    unpack_host(name, tmp_path)
    option = f"--path.rootfs={tmp_path}"
    gpu, = snapshot_of(option)["gpus"]

    for screen, size in zip(both_screens(option), (SMALL, LARGE)):
        assert_shows(screen, gpu, size["columns"])
        assert screen.startswith(" OK ") and "Findings:" not in screen
        if name == "strixpoint-apu":
            assert gpu_rows(screen)[0]["gtt"] == "3.7/15.3G"


def test_rocm_processes_share_the_load_by_their_waves(tmp_path):
    text = run_wavegauge("top", unpack("7.3-navi31", tmp_path)).stdout
    assert gpu_rows(text)[0]["load"] == "77%"
    assert [(row["waves"], row["load"]) for row in process_rows(text)] == [
        ("832", "~51%"), ("416", "~26%")]


def test_without_waves_the_load_is_not_divided_between_two_processes(tmp_path):
    rows = process_rows(run_wavegauge("top", unpack("6.12-navi31", tmp_path)).stdout)
    assert [(row["waves"], row["load"]) for row in rows] == [("?", "?")] * 2


@pytest.fixture
def radeon(tmp_path):
    """A snapshot with two ROCm processes, for a test to change and serve."""
    snapshot = snapshot_of(unpack("7.3-navi31", tmp_path))
    return {**snapshot, "findings": [], "verdict": "ok"}


def test_a_graphics_clients_load_is_taken_between_two_reads_of_its_engines(radeon):
    game = radeon["processes"][1]
    game.update(queues={"compute": 0}, waves_in_flight=0, gtt_bytes=2 * GIB,
                engine_seconds_total={"gfx": 100, "decode": 10})
    radeon["gpus"][0]["partitions"][0]["waves_in_flight"] = 832
    radeon["gpus"][0]["throttled"]["power"] = 1
    fdinfo, = (each for each in radeon["collectors"] if each["collector"] == "fdinfo")
    fdinfo["age_seconds"] = 4

    def loads(text):
        return [(row["load"], row.get("video")) for row in process_rows(text)]

    command = WAVEGAUGE, "top", "--interval=100ms", "--url"
    with StandIn(json.dumps(radeon).encode()) as server, \
            Terminal(*command, server.url, **LARGE) as terminal:
        assert "throttled by power" in terminal.wait_for(
            lambda text: loads(text) == [("?", None)] * 2)

        # One second later for the client, but five for the sampler.
        radeon["timestamp_seconds"] += 1
        fdinfo["age_seconds"] = 0
        game["engine_seconds_total"] = {"gfx": 102.5, "decode": 11}
        server.reply = json.dumps(radeon).encode()
        terminal.wait_for(lambda text: loads(text) == [("50%", "20%"), ("~27%", "?")])

        radeon["timestamp_seconds"] += 1
        radeon["gpus"][0]["fan_rpm"] = 1234
        fdinfo["age_seconds"] = 1
        server.reply = json.dumps(radeon).encode()
        row = process_rows(terminal.wait_for("1234rpm"))[0]
        assert (row["load"], row["type"], row["gtt"]) == ("50%", "graphics", "2.0G")


@pytest.mark.parametrize("names, endings", [
    (["llama-ft-worker-with-a-long-name-0", "llama-ft-worker-with-a-long-name-11"], "-0 -11"),
    (["train-llama-seventy-billion-a-worker-head", "train-llama-seventy-billion-b-worker-head"],
     "…a- …b-"),
    (["訓練訓練訓練訓練訓練訓練訓練訓練一", "訓練訓練訓練訓練訓練訓練訓練訓練丁"], "一 丁"),
])
def test_a_name_that_is_cut_keeps_the_part_that_differs(radeon, names, endings):
    for workload, name in zip(radeon["workloads"], names):
        workload["pod_name"] = name
    for process in radeon["processes"]:
        process.update(user="a-long-user-name", comm="a-long-command", backlog_packets=1)

    with StandIn(radeon) as server, Terminal(WAVEGAUGE, "top", "--url", server.url) as terminal:
        cells = re.findall(r"^ *\d+ 41:00\.0 (\S+)", terminal.wait_for("Quit"), re.M)
    assert len(cells) == 2
    for cell, name, part in zip(cells, names, endings.split()):
        assert "…" in cell and cell[0] == name[0] and part.lstrip("-") in cell[-9:], cells


@pytest.fixture
def home():
    """A directory that every user may enter, with both programs."""
    with tempfile.TemporaryDirectory(prefix="wavegauge-test-") as name:
        for program in "wavegauge", "wavegauge-client":
            shutil.copy(BUILD_DIR / program, name)
        yield pathlib.Path(name)


def test_a_user_is_told_in_one_line_what_root_would_add(home):
    if os.geteuid() != 0:
        unavailable("another user needs root")
    (root := home / "root").mkdir()
    run(BUILD_DIR / "tests/bench/bench_tree", "spx", root)
    option = f"--path.rootfs={root}"
    run("chmod", "-R", "a+rX", home)
    run("chmod", "0700", root / "sys/kernel/debug")

    text = run(*AS_NOBODY, home / "wavegauge", "top", option).stdout
    title, hint, blank = text.splitlines()[:3]
    assert (title, blank) == ("8 GPUs, sampled by top", "")
    assert hint.startswith("Root would add: ") and "hangs" in hint
    assert [row["state"] for row in process_rows(text)] == ["working"] * 16
    assert [row["state"] for row in gpu_rows(text)] == ["working"] * 8
    assert "Root would add" not in run_wavegauge("top", option).stdout


def test_it_samples_by_itself_until_a_daemon_is_there():
    """In namespaces of its own, where the default socket and port are the test's."""
    script = """
        mount -t tmpfs none /run; mount -t tmpfs none /sys; ip link set lo up
        "$0" top
        "$0" --demo.scenario=gaudi --web.listen-address=127.0.0.1:10075 &
        for _ in $(seq 600); do "$0" top | grep "2 GPUs" && exit; sleep 0.1; done"""
    if os.geteuid() != 0:
        unavailable("namespaces need root")
    lines = run("unshare", "--mount", "--net", "--pid", "--kill-child", "--mount-proc",
                "sh", "-ec", script, WAVEGAUGE).stdout.splitlines()
    assert lines[0].endswith(", sampled by top") and lines[-1].endswith("2 GPUs, simulated")


def test_its_sampler_is_replaced_when_it_dies_and_ends_with_top(tmp_path):
    def samplers():
        return [each for each in shell.children(recursive=True) if "dump" in each.cmdline()]

    with Terminal(WAVEGAUGE, "top", unpack("7.3-navi48", tmp_path)) as terminal:
        terminal.wait_for(gpu_rows)
        shell = psutil.Process(int(terminal.tmux("display-message", "-p", "#{pane_pid}")))
        samplers()[0].kill()
        screen = terminal.wait_for("the sampler has ended")
        assert screen.startswith(" UNKNOWN ") and not gpu_rows(screen)

        terminal.wait_for(gpu_rows)
        second, = samplers()
        terminal.press("q")
        terminal.wait_for("exit status 0")
        wait_for(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE, "it")


@pytest.mark.parametrize("text", ["\x7f", "\u202e", "\x9b"])
def test_a_reply_without_escapes_is_cleaned_too(radeon, text):
    radeon["findings"] = [finding("x", "hardware", "warning", f"a{text}b")]
    with StandIn(json.dumps(radeon, ensure_ascii=False).encode()) as server:
        printed = run_wavegauge("top", "--url", server.url, env={"LC_ALL": "C.UTF-8"}).stdout
    assert re.search(r" a\?+b\n", printed)


@pytest.mark.parametrize("arguments, status, cause", [
    (["--path.rootfs=/nonexistent"], 1, "cannot use --path.rootfs /nonexistent: No such file"),
    (["--path.rootfs=/", "--demo"], 2, "--demo and --path.rootfs exclude each other"),
    (["--registers=some"], 2, "off, safe or all"),
    (["--demo", "--filter", "x" * 128], 2, "at most 127 bytes"),
])
def test_a_wrong_option_is_named(arguments, status, cause):
    result = run_wavegauge("top", *arguments, check=False)
    assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr
