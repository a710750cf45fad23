"""Headless Chromium, and a proxy that shows it a daemon below a path prefix."""

import contextlib
import http.server
import json
import os
import threading

from .support import require_tool, unavailable, wait_for

FLAGS = ["--headless=new", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self):
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            unavailable("python3-selenium is not installed")

        options = webdriver.ChromeOptions()
        options.binary_location = require_tool("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(require_tool("chromedriver")),
                                       options=options)

    def open(self, url, width=1440, height=900, scheme="light"):
        """Returns once the page has been drawn."""
        self.driver.get("about:blank")
        self.complaints()
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.get(url)
        self.wait_for("#attention")

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        """The text of each visible element that matches, all from one moment."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(e => e.checkVisibility()).map(e => e.textContent)", selector)

    def wait_for(self, selector, containing=""):
        """Returns the texts that match, once there is one."""
        return wait_for(lambda: [text for text in self.texts(selector) if containing in text],
                        f"{selector} with {containing!r}", interval=0.1)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def complaints(self):
        """Script errors, failed loads and breaches of the content policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("SEVERE", "WARNING")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()


class Proxy(http.server.ThreadingHTTPServer):
    """Serves one daemon below PREFIX. `edit(name, document)` may change the API's replies."""

    PREFIX = "/nodes/n1"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix(Proxy.PREFIX)
            if path == self.path or self.server.broken:
                self.send_error(502)
                return

            reply = self.server.daemon.get(path)
            body = reply.body
            if path.startswith("/api/v1/"):
                document = reply.json()
                self.server.edit(path.removeprefix("/api/v1/"), document)
                body = json.dumps(document).encode()

            with contextlib.suppress(ConnectionError):  # the browser may have moved on
                self.send_response(reply.status)
                for name in {"Content-Type", "Content-Security-Policy"} & set(reply.headers):
                    self.send_header(name, reply.headers[name])
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    def __init__(self, daemon, edit=lambda name, document: None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.daemon = daemon
        self.edit = edit
        self.broken = False
        self.url = f"http://127.0.0.1:{self.server_port}{self.PREFIX}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
