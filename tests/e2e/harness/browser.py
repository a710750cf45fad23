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
        self.is_open = False

    def close_page(self):
        if self.is_open:
            self.driver.get("about:blank")
        self.is_open = False

    def set_window(self, width=1440, height=900, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, url, **window):
        """Returns once the page has been drawn. Reports, boards and charts may come later."""
        self.close_page()
        self.complaints()
        self.set_window(**window)
        self.is_open = True
        self.driver.get(url)
        self.wait_for("#verdict")

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        """The text of each visible element that matches, all from one moment."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(e => e.checkVisibility()).map(e => e.textContent)", selector)

    def wait_for(self, selector, containing=""):
        """Returns the texts that match, once there is one."""
        return wait_for(lambda: [text for text in self.texts(selector) if containing in text],
                        f"{selector} with {containing!r}", interval=0.05)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def search(self, text):
        """Replaces the text in the search box."""
        self.evaluate("(search.focus(), search.select())")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def poll(self):
        """Spares the wait for the next refresh: the page asks at once when its tab is shown."""
        return self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def column(self, table, title):
        """The texts of one column of a table."""
        return self.texts(f'#{table} td[data-title="{title}"]')

    def complaints(self):
        """Script errors, failed loads and breaches of the content policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("SEVERE", "WARNING")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()


class Proxy(http.server.ThreadingHTTPServer):
    """Serves one daemon below PREFIX. `edit(name, document)` may change the API's replies.

    Paths that begin with one of `broken` fail. `requests` has the paths that were asked for.
    """

    PREFIX = "/nodes/n1"
    request_queue_size = 64

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix(Proxy.PREFIX)
            self.server.requests.append(path)
            if path == self.path or path.startswith(self.server.broken):
                self.send_error(502)
                return

            reply = self.server.daemon.get(path)
            body = reply.body
            if self.server.edit and path.startswith("/api/v1/"):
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

    def __init__(self, daemon, edit=None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.daemon = daemon
        self.edit = edit
        self.broken = ()
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}{self.PREFIX}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
