"""Prints the CPU engine's fixed costs, with every check on: launches.py WARPCHECK LAUNCHES"""

import subprocess
import sys
import time

REPEATS = 5


def run(warpcheck: str, program: str, launches: int) -> tuple[float, float]:
    """The whole run's milliseconds, and each launch's microseconds."""
    start = time.perf_counter()
    command = [warpcheck, "--engine", "cpu", program, str(launches)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return 1000 * (time.perf_counter() - start), float(output)


def main(warpcheck: str, program: str) -> None:
    whole = min(run(warpcheck, program, 1)[0] for _ in range(REPEATS))
    each = min(run(warpcheck, program, 50_000)[1] for _ in range(REPEATS))
    print(f"a trivial program: {whole:.0f} ms; an empty launch: {each:.1f} microseconds")


if __name__ == "__main__":
    main(*sys.argv[1:])
