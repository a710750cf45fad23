"""A real Prometheus server."""

import json
import signal
import urllib.parse

from .metrics import Sample
from .server import Server
from .support import require_tool, wait_for


class Prometheus(Server):
    """Scrapes the given daemons (or HOST:PORT strings) each second, as the job "wavegauge".

    `scrape` adds keys to that job's configuration, and `config` to the whole file's. It also takes
    a History. `program` is the command, if it is not the installed Prometheus.
    """

    def __init__(self, *targets, rule_files=(), scrape=None, config=None, program=None):
        program = program or [require_tool("prometheus")]
        super().__init__()
        addresses = [getattr(target, "address", target) for target in targets]
        job = {"job_name": "wavegauge", "static_configs": [{"targets": addresses}]}
        self.settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": list(rule_files),
            "scrape_configs": [{**job, **(scrape or {})}],
            **(config or {}),
        }
        self.start([*program, f"--config.file={self.write_settings()}",
                    "--web.listen-address=127.0.0.1:0", "--web.enable-remote-write-receiver",
                    f"--storage.tsdb.path={self.directory / 'data'}"],
                   r'msg="Listening on".* address=127\.0\.0\.1:([1-9]\d*)\s')

    def write_settings(self):
        path = self.directory / "prometheus.yml"
        path.write_text(json.dumps(self.settings, default=str))
        return path

    def start_rules(self, paths):
        """Rules that ran while a History was half sent would judge half of a job."""
        self.settings["rule_files"] = list(paths)
        self.write_settings()
        self.process.send_signal(signal.SIGHUP)

    def query(self, expression):
        """Evaluates PromQL now, and returns a list of Sample."""
        data = self.json("/api/v1/query?" + urllib.parse.urlencode({"query": expression}))["data"]
        if data["resultType"] == "scalar":
            return [Sample("", {}, float(data["result"][1]))]
        return [Sample(row["metric"].pop("__name__", ""), row["metric"], float(row["value"][1]))
                for row in data["result"]]

    def wait_for(self, expression, **options):
        """Returns the expression's first result that is not empty."""
        return wait_for(lambda: self.query(expression), expression, interval=0.2, **options)

    def targets(self):
        return self.json("/api/v1/targets")["data"]["activeTargets"]
