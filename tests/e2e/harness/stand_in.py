"""A server that gives whatever reply a test wants, for testing the clients."""

import http.server
import json
import socket
import threading


def finding(name, subject, level, summary=None, **rest):
    return {"finding": name, "subject": subject, "level": level, "gpu": None,
            "gpu_partition": None, "workloads": [], "since_timestamp_seconds": 1.5,
            "summary": summary or f"about {name}", "advice": "Look.", **rest}


class StandIn(http.server.ThreadingHTTPServer):
    """`reply` is bytes or a document; with a `status` of None it is sent with no HTTP around it.

    `requests` gathers the path and the headers of each request.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            reply = self.server.reply
            self.server.requests.append((self.path, self.headers))
            if self.server.status:
                self.send_response(self.server.status)
                # Prometheus 3 scrapes no target that does not say what it serves.
                self.send_header("Content-Type",
                                 "text/plain" if isinstance(reply, bytes) else "application/json")
                self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

    def __init__(self, reply, status=200, port=0):
        super().__init__(("127.0.0.1", port), self.Handler)
        self.reply, self.status, self.requests = reply, status, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class LocalStandIn(StandIn):
    """The same on a socket file."""

    address_family = socket.AF_UNIX

    def __init__(self, path, reply):
        self.path, self.server_port = str(path), None
        super().__init__(reply)
        self.url = f"unix:{path}"

    def server_bind(self):
        self.socket.bind(self.path)

    def get_request(self):
        return self.socket.accept()[0], ("local", 0)


def altered(prometheus, alter):
    """A server that passes on the replies of Prometheus, as alter(reply) has changed them."""
    class Proxy(StandIn):
        class Handler(StandIn.Handler):
            def do_GET(self):
                self.server.reply = prometheus.json(self.path)
                alter(self.server.reply)
                super().do_GET()

            def do_POST(self):
                self.path += "?" + self.rfile.read(int(self.headers["Content-Length"])).decode()
                self.do_GET()

    return Proxy({})


def cut_at_ten_rows(reply):
    if isinstance(reply["data"], dict):
        del reply["data"]["result"][10:]
