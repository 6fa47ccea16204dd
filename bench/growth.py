"""Prints how time and memory grow with the job: growth.py WARPCHECK GROWTH LARGE_MODULE"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

REPEATS = 3
FACTOR = 10


def cost(command: list[str]) -> tuple[float, float]:
    """CPU seconds of warpcheck and the program, and the larger peak in MiB, or else our own."""
    costs = []
    for _ in range(REPEATS):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{' '.join(command[:8])} failed")
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs)


def show(name: str, count: int, command: Callable[[int], list[str]]) -> None:
    (time, memory), (more_time, more_memory) = cost(command(count)), cost(command(FACTOR * count))
    print(
        f"| {name.replace('-', ' ')} | {count:,} | {time:.2f} | {more_time / time:.1f}x "
        f"| {memory:.0f} | {more_memory / memory:.1f}x |",
        flush=True,
    )


def measure_jobs(run: list[str], growth: str) -> None:
    def command(job: str, count: int) -> list[str]:
        return [*run, growth, job, str(count)]

    listing = subprocess.run([growth], capture_output=True, text=True, check=True).stdout
    for job, count in map(str.split, listing.splitlines()):
        show(job, int(count), partial(command, job))


def measure_files(run: list[str], growth: str, folder: Path) -> None:
    faulty = [growth, "distinct-findings", "200"]
    saved, rules, log = folder / "run.json", folder / "rules", folder / "log"
    subprocess.run([*run, "--json", saved, *faulty], stderr=subprocess.DEVNULL)
    symbols = subprocess.run(["nm", growth], capture_output=True, text=True, check=True).stdout
    functions = [line.split()[0] for line in symbols.splitlines() if " T " in line]

    def suppress(count: int) -> list[str]:
        rules.write_text("".join(f"api-error function absent{n}\n" for n in range(count)))
        return [*run, "--suppressions", str(rules), *faulty]

    def merge(count: int) -> list[str]:
        return [run[0], "report", *(shutil.copy(saved, f"{folder}/{n}") for n in range(count))]

    def symbolize(count: int) -> list[str]:
        with log.open("w") as lines:
            for n in range(count):
                address = functions[n % len(functions)]
                lines.write(f"=========     Host Frame: [0x{address}] in {growth}\n")
        return [run[0], "symbolize", "--force", str(log)]

    show("suppressions", 500, suppress)
    show("merged reports", 100, merge)
    show("log lines", 50000, symbolize)


def main(warpcheck: str, growth: str, large_module: str) -> None:
    run = [warpcheck, "--engine", "cpu", "--jobs", "1"]
    print(f"| Job | N | CPU s | at {FACTOR} N | Peak MiB | at {FACTOR} N |\n{'|---' * 6}|")
    measure_jobs(run, growth)
    with TemporaryDirectory() as folder:
        measure_files(run, os.path.abspath(growth), Path(folder))
    for part in ["one", "sort", "all"]:
        time, memory = cost([*run, large_module, part])
        print(f"large -G module, {part}: {time:.2f} s, {memory:.0f} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
