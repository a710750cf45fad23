"""Series with a past, which a test writes into any store that speaks Prometheus's remote write."""

import functools
import json
import re
import struct

# This NaN tells a store that a series has ended.
STALE = struct.pack("<Q", 0x7ff0000000000002)

# VictoriaMetrics refuses a request of over 32 MB.
REQUEST_BYTES = 4 << 20


def varint(number):
    head = bytearray()
    while number > 127:
        head.append(number & 127 | 128)
        number >>= 7
    return bytes(head) + bytes([number])


def field(number, content):
    """One field of a protocol buffer that holds bytes or a message."""
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def snappy(content):
    """A Snappy block that is one literal."""
    return varint(len(content)) + b"\xfc" + struct.pack("<I", len(content) - 1) + content


@functools.cache
def encode_label(name, text):
    return field(1, field(1, name.encode()) + field(2, text.encode()))


@functools.cache
def encode_samples(start, step, values):
    return b"".join(
        field(2, b"\x09" + (STALE if value is None else struct.pack("<d", value))
              + b"\x10" + varint((start + index * step) * 1000))
        for index, value in enumerate(values)
        if value is not None or index > 0 and values[index - 1] is not None)


def labels_of(series):
    return {name: json.loads(f'"{text}"', strict=False)
            for name, text in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', series)}


def transpose(text):
    """Turns scrapes that each end with "# EOF" into pairs of labels and values.

    The name is the label `__name__`. A value is None where a scrape lacks the series.
    """
    scrapes = [dict(re.findall(r"(?m)^(\w.*) (\S+)$", scrape))
               for scrape in text.split("# EOF\n")[:-1]]
    return [({"__name__": key.partition("{")[0], **labels_of(key)},
             tuple(float(scrape[key]) if key in scrape else None for scrape in scrapes))
            for key in {key: None for scrape in scrapes for key in scrape}]


class History:
    """Collects series. Add the stretches of one series in the order of their time."""

    def __init__(self):
        self.series = []

    def add(self, labels, start, step, values):
        """The values are `step` seconds apart. The series is stale from each None on."""
        self.series.append((labels, start, step, tuple(values)))

    def requests(self):
        body = bytearray()
        for labels, *samples in self.series:
            body += field(1, b"".join(encode_label(*label) for label in sorted(labels.items()))
                          + encode_samples(*samples))
            if len(body) > REQUEST_BYTES:
                yield bytes(body)
                body.clear()
        if body:
            yield bytes(body)

    def send(self, store):
        for body in self.requests():
            connection = store.connect()
            connection.request("POST", "/api/v1/write", snappy(body), {
                "Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"})
            reply = connection.getresponse()
            assert reply.status == 204, reply.read()
            connection.close()
