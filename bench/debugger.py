"""Times the debugger's start, and a condition that only the last of a million threads meets.

Usage: debugger.py WARPCHECK TOUR [PROGRAM...], where TOUR is tests/programs/debug/tour.cu built
with -g -G. The start is timed for each program.
"""

import subprocess
import sys
import time

RUNS = 5
LAST_THREAD = "blockIdx.x == 4095 && threadIdx.x == 255"


def seconds(warpcheck: str, commands: list[str], program: list[str], expected: str) -> float:
    """The fastest of several whole sessions."""
    script = [part for command in commands for part in ("-ex", command)]
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        output = subprocess.check_output(
            [warpcheck, "debug", "-nx", "-batch", *script, "--args", *program],
            stderr=subprocess.STDOUT,
            text=True,
        )
        times.append(time.perf_counter() - start)
        assert expected in output, output
    return min(times)


def main(warpcheck: str, tour: str, *others: str) -> None:
    for program in (tour, *others):
        print(f"first prompt, {program}: {seconds(warpcheck, ['print 1'], [program], '= 1'):.2f} s")
    commands = [f"break shapes::number if {LAST_THREAD}", "run"]
    reaching = seconds(warpcheck, commands, [tour, "million"], "thread (255,0,0)")
    print(f"start and reach the last of 1,048,576 threads: {reaching:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
