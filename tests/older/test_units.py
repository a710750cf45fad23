"""No test boots systemd 239. These keys were looked up in its source, and a new one must be too."""

import re

from harness import SOURCE_DIR

KNOWN_TO_239 = """
    After AmbientCapabilities BindReadOnlyPaths CapabilityBoundingSet Description DeviceAllow
    DevicePolicy Documentation DynamicUser EnvironmentFile ExecReload ExecStart ExecStartPre
    InaccessiblePaths KillMode LimitCORE ListenStream LockPersonality MemoryDenyWriteExecute
    MemoryMax NoNewPrivileges PrivateTmp ProtectControlGroups ProtectHome ProtectKernelModules
    ProtectKernelTunables ProtectSystem Restart RestartPreventExitStatus RestartSec
    RestrictAddressFamilies RestrictNamespaces RestrictRealtime RuntimeDirectory
    Environment StateDirectory StateDirectoryMode
    SupplementaryGroups SystemCallArchitectures SystemCallErrorNumber SystemCallFilter TasksMax
    TemporaryFileSystem TimeoutStopSec Type UMask WantedBy Wants WatchdogSec""".split()


def test_a_key_that_systemd_239_ignores_is_named_in_the_manual():
    files = [file for pattern in ("*.service.in", "*.socket", "examples/*.conf")
             for file in (SOURCE_DIR / "systemd").glob(pattern)]
    keys = {key for file in files for key in re.findall(r"^(\w+)=", file.read_text(), re.M)}
    manual = (SOURCE_DIR / "docs/install.md").read_text()

    assert "ExecStart" in keys
    assert [key for key in keys - set(KNOWN_TO_239) if f"`{key}=`" not in manual] == []
