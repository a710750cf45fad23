"""Starts wavegauge and Prometheus on loopback, and reads what they serve."""

from .daemon import Daemon, run_wavegauge
from .metrics import Metrics, Sample
from .prometheus import Prometheus
from .server import Reply, Server
from .support import BUILD_DIR, PATIENCE, SOURCE_DIR, WAVEGAUGE
from .support import require_tool, run, unavailable, wait_for

__all__ = [
    "BUILD_DIR", "Daemon", "Metrics", "PATIENCE", "Prometheus", "Reply", "SOURCE_DIR", "Sample",
    "Server", "WAVEGAUGE", "require_tool", "run", "run_wavegauge", "unavailable", "wait_for",
]
