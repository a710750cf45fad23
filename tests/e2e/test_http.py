"""Routes, methods and negotiation."""

import gzip
import socket

import pytest

from harness import PATIENCE, Metrics
from harness.routes import DOCUMENTS, EVERY_PATH, LISTS, PAGE, PROBES

OPEN_METRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8"


def test_the_format_follows_accept(demo):
    text = demo.get("/metrics")
    assert text.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert "# EOF" not in text.text

    open_metrics = demo.get("/metrics", {"Accept": OPEN_METRICS})
    assert open_metrics.headers["Content-Type"] == OPEN_METRICS
    assert open_metrics.text.endswith("\n# EOF\n")
    assert Metrics(open_metrics.text).value("wavegauge_gpus") == 8


def test_one_connection_serves_any_mix_of_replies(demo):
    connection = demo.connect()
    connection.connect()
    first_socket = connection.sock

    for encoding in ["gzip", "identity", "gzip", "gzip;q=0"]:
        reply = demo.get("/metrics", {"Accept-Encoding": encoding}, connection=connection)
        assert reply.headers["Content-Encoding"] == ("gzip" if encoding == "gzip" else None)
        body = gzip.decompress(reply.body) if encoding == "gzip" else reply.body
        assert Metrics(body.decode()).value("wavegauge_gpus") == 8

        assert demo.get("/nope", connection=connection).status == 404
        assert demo.get("/metrics", method="HEAD", connection=connection).status == 200
        assert demo.get("/-/ready", {"Accept-Encoding": "gzip"},
                        connection=connection).text == "OK\n"

    assert connection.sock is first_socket
    connection.close()


def test_requests_sent_together_are_all_answered(demo):
    request = b"GET /metrics HTTP/1.1\r\nHost: test\r\n"
    with socket.create_connection(("127.0.0.1", demo.port), PATIENCE) as client:
        client.sendall((request + b"\r\n") * 9 + request + b"Connection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"\nwavegauge_gpus 8\n") == 10


@pytest.mark.parametrize("path", EVERY_PATH)
def test_each_path_takes_only_get_and_head(demo, path):
    head = demo.get(path, method="HEAD")
    assert (head.status, head.body) == (200, b"")
    assert int(head.headers["Content-Length"]) > 0
    assert head.headers["X-Content-Type-Options"] == "nosniff"

    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        reply = demo.get(path, method=method)
        assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD")
        assert "GET" in reply.json()["error"]


def test_the_page_is_served_whole_under_a_strict_policy(demo):
    for path, file in PAGE.items():
        reply = demo.get(path)
        assert reply.body == file.read_bytes()
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'self';")
        assert "unsafe" not in reply.headers["Content-Security-Policy"]


def test_a_gpu_is_found_by_its_address_however_it_is_written(demo):
    addresses = [gpu["gpu"] for gpu in demo.json("/api/v1/gpus")["gpus"]]
    assert len(addresses) == 8

    for address in addresses:
        for written in (address, address.upper(), address.replace(":", "%3A")):
            assert demo.json(f"/api/v1/gpus/{written}")["gpu"] == address
            assert [row["gpu"] for row in demo.json(f"/api/v1/gpus?gpu={written}")["gpus"]] == [
                address]


@pytest.mark.parametrize("path", LISTS)
def test_lists_are_narrowed_to_one_gpu(demo, path):
    address = demo.json("/api/v1/processes")["processes"][0]["gpu"]
    name = path.rsplit("/", 1)[1]
    assert {row["gpu"] for row in demo.json(f"{path}?gpu={address}")[name]} <= {address}
    assert name in demo.json(f"{path}?gpu=")
    assert demo.get(f"{path}?gpu=ffff:ff:ff.7").status == 404


@pytest.mark.parametrize("path", [
    "/nope", "/metrics/", "/api/v1/gpus/", "/api/v1/gpusx", "/api/v1/gpus/" + "0" * 300,
    "/api/v1/gpus/%22%3Cb%3E", "/api/v1/queues?gpu=%ff%0a", "/../CMakeLists.txt",
])
def test_a_wrong_path_is_a_json_error_that_repeats_nothing(demo, path):
    reply = demo.get(path)
    assert (reply.status, reply.headers["Content-Type"]) == (404, "application/json")
    assert reply.json()["error"].startswith("no such ")
    assert "<" not in reply.text


def test_the_api_can_be_turned_off_and_the_metrics_moved(start_daemon):
    daemon = start_daemon("--demo", "--web.disable-api", "--web.telemetry-path=/gpu/stats")
    assert Metrics(daemon.get("/gpu/stats").text).value("wavegauge_gpus") == 8
    assert [daemon.get(path).status for path in PROBES] == [200, 200]
    assert {daemon.get(path).status for path in ["/metrics", *DOCUMENTS, *PAGE]} == {404}
