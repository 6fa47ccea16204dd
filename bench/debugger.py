"""Times the debugger's start, its conditions and watchpoints, and a step back.

Usage: debugger.py WARPCHECK TOUR [PROGRAM...], where TOUR is tests/programs/debug/tour.cu built
with -g -G. The start is timed for each program.
"""

import re
import subprocess
import sys
import time

RUNS = 5
LAST_THREAD = "blockIdx.x == 4095 && threadIdx.x == 255"
TIMED_STEP_BACK = (
    "python import time; start = time.perf_counter(); gdb.execute('reverse-next'); "
    "print('took', time.perf_counter() - start)"
)


def session(warpcheck: str, commands: list[str], program: list[str], expected: str) -> str:
    script = [part for command in commands for part in ("-ex", command)]
    output = subprocess.check_output(
        [warpcheck, "debug", "-nx", "-batch", *script, "--args", *program],
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert expected in output, output
    return output


def seconds(warpcheck: str, commands: list[str], program: list[str], expected: str) -> float:
    """The fastest of several whole sessions."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        session(warpcheck, commands, program, expected)
        times.append(time.perf_counter() - start)
    return min(times)


def time_stops(warpcheck: str, tour: str) -> None:
    """In a kernel that spends its time in one line of a call."""
    program, start = [tour, "long"], ["tbreak accumulate", "run", "next"]
    plain = seconds(warpcheck, [*start, "continue"], program, "done")
    print(f"a long kernel under gdb: {plain:.2f} s")
    for name, commands in {
        "a watch on a local": ["watch total", "continue", "delete"],
        "a float condition on its hot line": ["break decay if level > 1e6"],
    }.items():
        taken = seconds(warpcheck, [*start, *commands, "continue"], program, "done")
        print(f"with {name}: {taken:.2f} s, {taken / plain:.1f} times")


def main(warpcheck: str, tour: str, *others: str) -> None:
    for program in (tour, *others):
        print(f"first prompt, {program}: {seconds(warpcheck, ['print 1'], [program], '= 1'):.2f} s")
    commands = [f"tbreak shapes::number if {LAST_THREAD}", "run"]
    reaching = seconds(warpcheck, commands, [tour, "million"], "thread (255,0,0)")
    print(f"start and reach the last of 1,048,576 threads: {reaching:.2f} s")
    commands += ["next", "next", TIMED_STEP_BACK]
    outputs = (session(warpcheck, commands, [tour, "million"], "int y =") for _ in range(RUNS))
    print(f"a step back there: {min(float(re.findall('took (.*)', o)[0]) for o in outputs):.3f} s")
    time_stops(warpcheck, tour)


if __name__ == "__main__":
    main(*sys.argv[1:])
