"""Prints what more workers gain the CPU engine: scaling.py WARPCHECK WORKLOADS

Where there is a GPU, it then compares every check on all cores with compute-sanitizer's racecheck.
"""

import os
import shutil
import sys
from pathlib import Path

from cost import CHECKED, best_seconds, show


def kernel_seconds(command: list[str], workloads: str, repeats: int) -> dict[str, float]:
    times = best_seconds([*command, workloads, "medium"], repeats)
    # Its launches are of one block each, which cannot be shared out.
    del times["launches"]
    return {name: row[CHECKED] for name, row in times.items()}


def main(warpcheck: str, workloads: str) -> None:
    cores = len(os.sched_getaffinity(0))
    for checks in ["memory", "all"]:
        for jobs in sorted({1, min(2, cores), cores}):
            options = ["--engine", "cpu", "--checks", checks, "--jobs", str(jobs)]
            ours = kernel_seconds([warpcheck, *options], workloads, repeats=1)
            if jobs == 1:
                alone = ours
            else:
                gains = {name: alone[name] / ours[name] for name in ours}
                show(f"--checks {checks}, {jobs} workers", gains, 2)
    if shutil.which("compute-sanitizer") and any(Path("/dev").glob("nvidia[0-9]*")):
        theirs = kernel_seconds(["compute-sanitizer", "--tool", "racecheck"], workloads, repeats=1)
        show("racecheck's time over ours", {name: theirs[name] / ours[name] for name in ours}, 2)
        print(f"in all: racecheck {sum(theirs.values()):.2f} s, ours {sum(ours.values()):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
