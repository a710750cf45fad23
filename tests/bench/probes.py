"""Measures a running server from outside."""

import gzip
import pathlib
import re
import resource
import socket
import time

from harness import PATIENCE


class Scraper:
    """Keeps its connection, as Prometheus does. A bare socket adds least to the time."""

    def __init__(self, server, compressed):
        self.connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
        self.compressed = compressed
        self.request = ("GET /metrics HTTP/1.1\r\nHost: localhost\r\n"
                        + ("Accept-Encoding: gzip\r\n" if compressed else "") + "\r\n").encode()
        self.room = memoryview(bytearray(8 << 20))
        self.size = 0

    def receive(self):
        count = self.connection.recv_into(self.room[self.size:])
        assert count > 0, "the server hung up"
        self.size += count

    def seconds(self):
        """The time from the request to the reply's last byte."""
        self.size = 0
        start = time.perf_counter()
        self.connection.sendall(self.request)
        while (head_size := self.room.obj.find(b"\r\n\r\n", 0, self.size)) < 0:
            self.receive()

        head = bytes(self.room[:head_size])
        if length := re.search(rb"Content-Length: (\d+)", head):
            while self.size < head_size + 4 + int(length[1]):
                self.receive()
        else:
            while self.room[self.size - 7:self.size] != b"\r\n0\r\n\r\n":
                self.receive()
        elapsed = time.perf_counter() - start

        assert head.startswith(b"HTTP/1.1 200") and (b": gzip" in head) == self.compressed, head
        if length and self.compressed:
            gzip.decompress(self.room[head_size + 4:self.size])
        return elapsed


def family(server):
    """The /proc directories of a server and its children."""
    children = pathlib.Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    return [pathlib.Path(f"/proc/{pid}") for pid in [server.pid, *children]]


def memory_mib(server):
    """Anonymous and shared memory, each page once. A library's code is not among it."""
    return sum(int(kib) for process in family(server) for kib in re.findall(
        r"^Pss_(?:Anon|Shmem): +(\d+)", (process / "smaps_rollup").read_text(), re.M)) / 1024


def cpu_seconds(server):
    """By the scheduler's own clock, which unlike /proc/PID/stat does not count in ticks."""
    return sum(int(thread.read_text().split()[0])
               for process in family(server) for thread in process.glob("task/*/schedstat")) / 1e9


def answering_cpu_seconds(daemon):
    """That of the daemon's event loop, which answers requests, and of our finished children."""
    loop_ns = int(pathlib.Path(f"/proc/{daemon.pid}/schedstat").read_text().split()[0])
    return loop_ns / 1e9 + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
