"""The ways in which hipclient can hang, and where `wavegauge inspect` must then find its queues.

tests/hardware uses it too, on machines that have only Python's own library.
"""

WAIT = "demo::wait_for_peer(int volatile*)"
REDUCE = "demo::all_reduce<float, 8>(int volatile*, float*)"

# Each has the steps that lead to it, and its positions.
HANGS = {
    "a lone kernel": (["spin"], {(WAIT, None)}),
    "a sync": (["spin", "sync"], {(WAIT, None)}),
    "an event across streams": (["spin", "event", "sync b"], {(WAIT, None), (None, WAIT)}),
    "a graph": (["graph"], {(REDUCE, None)}),
    "a host function": (["callback", "sync"], {(None, "host")}),
}


def positions(process):
    """For each queue with packets: its kernel, and the kernel that it waits for or "host"."""
    kernels = {queue["id"]: queue["kernel"] for queue in process["queues"]}
    return {(queue["kernel"], kernels.get(queue["waits_for"], queue["waits_for"]))
            for queue in process["queues"] if queue["backlog_packets"]}
