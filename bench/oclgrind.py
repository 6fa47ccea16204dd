"""Compares the CPU engine with Oclgrind, each on one thread with its race and uninitialised checks.

Usage: oclgrind.py WARPCHECK WORKLOADS. Oclgrind's time for a kernel is that of a whole run less
that of a run of one work-group, which leaves out its start and its compiler.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cost import CHECKED, best_seconds, show

SOURCE = Path(__file__).resolve().with_name("workloads.cl")
MEBI = 1 << 20
# Work-items, work-group, the floats in each buffer, and n: as in `workloads small`.
LAUNCHES = {
    "axpy": (f"{MEBI} 1 1", "256 1 1", [MEBI] * 3, MEBI),
    "stencil": ("1024 1024 1", "32 8 1", [MEBI] * 2, 1024),
    "transpose": ("1024 256 1", "32 8 1", [MEBI] * 2, 1024),
    "matmul": ("256 256 1", "16 16 1", [256 * 256] * 3, 256),
    "nbody": ("2048 1 1", "128 1 1", [2048, 3 * 2048], 2048),
}


def oclgrind_seconds(name: str, items: str) -> float:
    _, group, buffers, n = LAUNCHES[name]
    arguments = [f"<size={4 * floats} fill=0.5>" for floats in buffers]
    with tempfile.NamedTemporaryFile("w", suffix=".sim") as launch:
        lines = [str(SOURCE), name, items, group, *arguments, f"<size=4> {n}"]
        print(*lines, sep="\n", file=launch, flush=True)
        options = ["--data-races", "--uninitialized", "--num-threads", "1"]
        start = time.perf_counter()
        done = subprocess.run(["oclgrind-kernel", *options, launch.name], capture_output=True)
        if done.returncode or done.stderr.strip():
            sys.exit(done.stderr.decode()[:2000])
        return time.perf_counter() - start


def main(warpcheck: str, workloads: str) -> None:
    ours = best_seconds([warpcheck, "--engine", "cpu", "--jobs", "1", workloads, "small"])
    ratios = {
        name: (oclgrind_seconds(name, items) - oclgrind_seconds(name, group)) / ours[name][CHECKED]
        for name, (items, group, _, _) in LAUNCHES.items()
    }
    show("Oclgrind's time over warpcheck's", ratios, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
