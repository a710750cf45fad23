"""Clients that are large, many or slow cost little and keep nobody out."""

import contextlib
import resource
import select
import socket

import psutil
import pytest

from harness import PATIENCE, wait_for

MAX_CONNECTIONS = 512
SCRAPE = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"


@pytest.fixture
def connect():
    with contextlib.ExitStack() as sockets:
        def open_one(daemon, data=b""):
            client = sockets.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(PATIENCE)
            client.connect(("127.0.0.1", daemon.port))
            client.sendall(data)
            return client

        yield open_one


@pytest.mark.parametrize("request_bytes, status", [
    (b"GET /" + b"a" * 17000 + b" HTTP/1.1\r\nHost: test\r\n\r\n", 414),
    (b"GET / HTTP/1.1\r\nHost: test\r\nX: " + b"a" * 17000 + b"\r\n\r\n", 431),
    (b"GET / HTTP/1.1\r\nHost: test\r\nCookie: a=" + b"a" * 16000 + b"\r\n\r\n", 200),
    (b"GET / HTTP/1.1\r\nHost: test\r\nCookie: " + (b"a=" + b"b" * 96 + b"; ") * 150
     + b"c=d\r\n\r\n", 200),
    (b"GET / HTTP/1.1\r\nHost: test\r\nCookie: a=" + b"a" * 17000 + b"\r\n\r\n", 431),
    (b"GET / HTTP/1.1\r\nHost: test\r\nX: " + b"a" * 16000 + b"\r\n\r\n", 200),
    (b"GET / HTTP/1.1\r\nHost: test\r\nContent-Length: 1000000000\r\n\r\n", 400),
    (b"GET / HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
    (b"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 1000000000\r\n\r\n", 405),
    (b"GET / HTTP/9.9\r\nHost: test\r\n\r\n", 505),
], ids=["path", "header", "cookie", "cookies", "huge-cookie", "long-header",
        "body", "chunks", "post", "version"])
def test_a_request_is_judged_without_waiting_for_more(demo, connect, request_bytes, status):
    assert int(connect(demo, request_bytes).recv(100).split()[1]) == status


@pytest.mark.parametrize("sent", [b"", SCRAPE[:20], SCRAPE.replace(b"/metrics", b"/-/ready")],
                         ids=["silent", "half-sent", "idle"])
def test_held_connections_make_way_for_a_scraper(start_daemon, connect, sent):
    daemon = start_daemon("--demo")
    server = psutil.Process(daemon.pid)
    at_rest = server.num_fds()

    clients = [connect(daemon, sent) for _ in range(MAX_CONNECTIONS + 200)]
    assert daemon.metrics().value("wavegauge_gpus") == 8
    wait_for(lambda: server.num_fds() <= at_rest + MAX_CONNECTIONS, "the excess to go", timeout=5)

    for client in clients:
        client.close()
    wait_for(lambda: server.num_fds() <= at_rest, "the connections to be closed")


def test_trickling_a_request_buys_no_time(demo, connect):
    client = connect(demo, b"GET / HTTP/1.1\r\nX: ")

    def is_closed():
        client.send(b"a")
        return select.select([client], [], [], 0.3)[0]

    with contextlib.suppress(ConnectionError):
        wait_for(is_closed, "the connection to be closed", timeout=25, interval=0)


def test_clients_that_never_read_hold_bounded_memory(start_daemon, connect):
    daemon = start_daemon("--demo", "--log.level=debug")
    server = psutil.Process(daemon.pid)
    before = server.memory_info().rss

    for _ in range(500):
        connect(daemon, SCRAPE * 4)
    daemon.wait_for_log("the reply was not read in time")
    wait_for(lambda: daemon.get("/metrics").status == 200, "a scrape", timeout=20)

    with open(f"/proc/{daemon.pid}/status") as status:
        peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    assert peak - before < 48 << 20


def test_it_serves_again_after_running_out_of_descriptors(start_daemon, connect):
    daemon = start_daemon("--demo")
    psutil.Process(daemon.pid).rlimit(resource.RLIMIT_NOFILE, (32, 32))

    clients = [connect(daemon) for _ in range(40)]
    daemon.wait_for_log("cannot accept a connection")
    for client in clients:
        client.close()
    assert daemon.metrics().value("wavegauge_gpus") == 8
