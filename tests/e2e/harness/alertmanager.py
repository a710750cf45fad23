"""A real Alertmanager, and the webhook that it notifies."""

import http.server
import json
import threading

from .server import Server
from .support import require_tool, wait_for


class Webhook(http.server.HTTPServer):
    """Keeps every alert that it is sent."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.alerts.extend(json.loads(body)["alerts"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.alerts = []
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for(self, status, **labels):
        """Returns the first alert with this status and at least these labels."""
        def search():
            return next((alert for alert in self.alerts if alert["status"] == status
                         and labels.items() <= alert["labels"].items()), None)

        return wait_for(search, f"a {status} alert with {labels}")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Alertmanager(Server):
    """Passes alerts and their resolutions on to the webhook at once."""

    def __init__(self, webhook):
        program = require_tool("prometheus-alertmanager")
        super().__init__()
        path = self.directory / "alertmanager.yml"
        path.write_text(json.dumps({
            "route": {"receiver": "test", "group_by": ["alertname", "instance"],
                      "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "test",
                           "webhook_configs": [{"url": webhook.url, "send_resolved": True}]}],
        }))
        self.start([program, f"--config.file={path}", f"--storage.path={self.directory}/data",
                    "--web.listen-address=127.0.0.1:0", "--cluster.listen-address="],
                   r'msg="Listening on".* address=127\.0\.0\.1:([1-9]\d*)\s')
