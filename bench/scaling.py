"""Prints what more workers gain the CPU engine: scaling.py WARPCHECK WORKLOADS SCAN"""

import os
import sys

from cost import CHECKED, best_seconds, show


def kernel_seconds(command: list[str]) -> dict[str, float]:
    times = best_seconds(command, repeats=1)
    # Its launches are of one block each, which cannot be shared out.
    times.pop("launches", None)
    return {name: row[CHECKED] for name, row in times.items()}


def main(warpcheck: str, workloads: str, scan: str) -> None:
    cores = len(os.sched_getaffinity(0))
    for checks in ["memory", "all"]:
        for program in [[workloads, "medium"], [scan]]:
            command = [warpcheck, "--engine", "cpu", "--checks", checks, "--jobs"]
            alone, shared = (kernel_seconds([*command, str(jobs), *program]) for jobs in [1, cores])
            gains = {name: alone[name] / shared[name] for name in alone}
            show(f"--checks {checks}, {cores} workers, {sum(shared.values()):.2f} s", gains, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
