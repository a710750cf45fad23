"""A made-up node for --path.rootfs, on whose GPUs real processes can show themselves as ranks."""

import concurrent.futures
import contextlib
import shlex
import shutil
import threading
import time

from .cards import make_table
from .support import BUILD_DIR, run

GIB = 1 << 30
WATTS = 200

# It does for its own pid what the driver would, and becomes play_hip.
RANK = """#!/bin/bash -e
gpu=$1 vram=$2 units=$3
shift 3
cd {root}
pid=$$
while [ "$pid" -gt 1 ]; do
    ln -s "/proc/$pid" proc/ 2>/dev/null || :
    pid=$(sed -n 's/^PPid:.//p' "/proc/$pid/status")
done
mkdir -p $$/queues/0 $$/queues/1 "$$/stats_$gpu"
cd $$
for queue in queues/0 queues/1; do
    printf %s "$gpu" >$queue/gpuid
    printf 0 >$queue/type
    printf 4096 >$queue/size
done
echo 0 >pasid
echo 0 >"sdma_$gpu"
echo 0 >"stats_$gpu/evicted_ms"
echo "$vram" >"vram_$gpu"
echo "$units" >"stats_$gpu/cu_occupancy"
cd ..
exec {program} "gpu=$gpu" "$@" > >(read -r _ && mv $$ sys/class/kfd/kfd/proc)
"""


class RankNode:
    """Eight idle MI300X of 304 compute units, as an ordinary user sees them."""

    def __init__(self, root, program=BUILD_DIR / "tests/e2e/play_hip"):
        root.mkdir(exist_ok=True)
        run(BUILD_DIR / "tests/bench/bench_tree", "spx-idle", root)
        for hidden in "proc", "sys/kernel/debug":
            shutil.rmtree(root / hidden)
        for directory in root / "proc", root / "sys/class/kfd/kfd/proc":
            directory.mkdir(exist_ok=True)

        self.root = root
        self.option = f"--path.rootfs={root}"
        nodes = sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*"), key=lambda n: int(n.name))
        self.gpu_ids = list(filter(None, (int((node / "gpu_id").read_text()) for node in nodes)))
        self.devices = sorted(root.glob("sys/bus/pci/drivers/amdgpu/0*"))
        (root / "rank").write_text(RANK.format(root=root, program=program))
        (root / "rank").chmod(0o755)

    def rank(self, gpu, *steps, gib=1, units=0):
        """A shell command that runs these steps of play_hip, until its standard input ends."""
        return shlex.join(map(str, [self.root / "rank", self.gpu_ids[gpu], gib * GIB, units,
                                    *steps]))

    @contextlib.contextmanager
    def firmware(self, loaded=()):
        """Keeps each GPU's table going at WATTS. Those in `loaded` move memory."""
        def write_tables():
            seconds = time.monotonic() - start
            for load in 0, 60:
                table = make_table("1.4", energy_accumulator=int(seconds * WATTS * 65536) + 1,
                                   firmware_timestamp=int(seconds * 1e8), average_gfx_activity=100,
                                   average_umc_activity=load, curr_socket_power=WATTS)
                for gpu, device in enumerate(self.devices):
                    if (gpu in loaded) == bool(load):
                        with (device / "gpu_metrics").open("r+b") as file:
                            file.write(table)
                            file.truncate()

        def keep_going():
            while not ended.wait(0.5):
                write_tables()

        start, ended = time.monotonic(), threading.Event()
        write_tables()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            writer = pool.submit(keep_going)
            try:
                yield
            finally:
                ended.set()
            writer.result()
