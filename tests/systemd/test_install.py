"""From a git URL to a running daemon, and to packages."""

import os

import pytest

from harness import Daemon, require_tool, run

INSTALLED = {
    "bin/wavegauge",
    "lib/systemd/system/wavegauge.service",
    "lib/systemd/system/wavegauge.socket",
    "libexec/wavegauge/slurm-allocation",
    "libexec/wavegauge/slurm-health-check",
    "libexec/wavegauge/wavegauge-client",
    "share/bash-completion/completions/wavegauge",
    "share/doc/wavegauge/docs/install.md",
    "share/doc/wavegauge/examples/unprivileged.conf",
    "share/man/man8/wavegauge.8.gz",
    "share/wavegauge/grafana/node.json",
    "share/wavegauge/rules/alerts.yml",
}


def test_a_plain_build_gives_the_two_programs(clone):
    programs = [file.name for file in (clone / "build/release").rglob("*")
                if file.is_file() and os.access(file, os.X_OK) and "CMakeFiles" not in file.parts]
    assert sorted(programs) == ["wavegauge", "wavegauge-client"]


def test_what_is_installed_serves_the_demo_and_its_page(clone, tmp_path):
    run("cmake", "--install", clone / "build/release", "--prefix", tmp_path)
    assert [name for name in INSTALLED if not (tmp_path / name).is_file()] == []

    unit = tmp_path / "lib/systemd/system/wavegauge.service"
    assert f"\nExecStart={tmp_path}/bin/wavegauge " in unit.read_text()

    with Daemon("--demo", program=[tmp_path / "bin/wavegauge"], cwd="/") as daemon:
        assert daemon.metrics().value("wavegauge_gpus") == 8
        assert daemon.get("/").body == (clone / "daemon/page/assets/index.html").read_bytes()

    assert "OK: 8 GPUs" in run(tmp_path / "bin/wavegauge", "check", "--demo", cwd="/").stdout


def test_a_build_without_the_demo_has_no_simulator_and_says_so(clone, tmp_path):
    run("cmake", "-S", clone, "-B", tmp_path, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug",
        "-DWG_DEMO=OFF")
    run("cmake", "--build", tmp_path, timeout=600)
    assert not (tmp_path / "sim").exists()

    for arguments in ["dump", "--demo"], ["top", "--demo.scenario=stall"]:
        result = run(tmp_path / "wavegauge", *arguments, check=False)
        assert result.returncode == 2 and "no simulator" in result.stderr


def test_the_run_script_says_what_it_serves(clone):
    with Daemon(program=[clone / "scripts/run"], cwd="/") as daemon:
        metrics = daemon.metrics()
        simulated = metrics.value("wavegauge_build_info", backend="simulated") == 1
        assert ("this is the demo" if simulated else "real GPUs") in daemon.log()
        assert metrics.value("wavegauge_gpus") > 0
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


def test_lintian_reports_no_error(packages):
    run(require_tool("lintian"), "--fail-on=error", packages[".deb"], timeout=300)


def files_of(package):
    if package.suffix == ".rpm":
        listing = run("rpm", "--query", "--list", "--verbose", "--package", package).stdout
    else:
        listing = run("dpkg-deb", "--contents", package).stdout
    return {line.split()[-1].lstrip(".") for line in listing.splitlines() if line.startswith("-")}


def test_both_packages_hold_the_same_files(packages):
    assert files_of(packages[".deb"]) >= {f"/usr/{name}" for name in INSTALLED}
    assert files_of(packages[".rpm"]) == files_of(packages[".deb"])


@pytest.mark.parametrize("query, expected", [
    ("--configfiles", "/etc/default/wavegauge"),
    ("--requires", "libmicrohttpd.so.12"),
    ("--scripts", "systemctl try-restart wavegauge.service"),
])
def test_the_rpm_describes_itself(packages, query, expected):
    assert expected in run("rpm", "--query", query, "--package", packages[".rpm"]).stdout
