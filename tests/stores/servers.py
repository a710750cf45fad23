"""The servers that Debian 12 lacks, and a proxy. All listen on loopback."""

import functools
import socket

from harness import Server, wait_for
from rig.downloads import BOOKWORM, Archive

SID = Archive("sid", {"sid": "Debian"})


@functools.cache
def from_sid(program):
    """The command for a program of Debian unstable, with that release's own C library."""
    root = SID.unpack("stores", "prometheus", "promtool", "victoria-metrics", "libc6", "libzstd1")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
            root / "usr/bin" / program]


class OnFreePort(Server):
    """These servers do not say which port they were given, so one is chosen for them."""

    def __init__(self):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def serve(self, *command):
        def is_listening():
            assert self.process.poll() is None, self.log()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        self.launch(command)
        try:
            wait_for(is_listening, "the port")
        except BaseException:
            self.close()
            raise


class VictoriaMetrics(OnFreePort):
    def __init__(self):
        super().__init__()
        self.serve(*from_sid("victoria-metrics"), f"-httpListenAddr={self.address}",
                   f"-storageDataPath={self.directory}/data")

    def flush(self):
        """What it has been sent can be queried only after this, or after some seconds."""
        assert self.get("/internal/force_flush").status == 200


class Vmalert(OnFreePort):
    """It evaluates at the present instant, so that a test need not wait out its usual delay."""

    def __init__(self, store, rule_files):
        super().__init__()
        self.serve(*from_sid("vmalert"), f"-httpListenAddr={self.address}",
                   f"-datasource.url={store.url}?latency_offset=1ms",
                   f"-remoteWrite.url={store.url}", "-remoteWrite.flushInterval=200ms",
                   "-notifier.blackhole", "-evaluationInterval=1s", "-rule.evalDelay=0s",
                   *(f"-rule={path}" for path in rule_files))


class Nginx(OnFreePort):
    """It has its default limits, and serves a store below /metrics-store/."""

    def __init__(self, store):
        super().__init__()
        paths = "".join(f"{kind}_temp_path {self.directory}/{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.directory / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {self.directory}/pid; events {{}}
            http {{
                access_log off; {paths}
                server {{
                    listen {self.address};
                    location /metrics-store/ {{ proxy_pass {store.url}/; }}
                }}
            }}""")
        self.serve(BOOKWORM.unpack("nginx", "nginx") / "usr/sbin/nginx", "-e", "stderr",
                   "-c", self.directory / "nginx.conf")

    @property
    def url(self):
        return f"http://{self.address}/metrics-store"
