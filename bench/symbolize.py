"""Compares warpcheck symbolize on a log with llvm-symbolizer on the same bare addresses.

Usage: symbolize.py WARPCHECK BINARY...   Each binary is position-independent and built with -g.
"""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile

FRAMES = 100_000
REPEATS = 3


def return_addresses(binary: str) -> list[int]:
    command = ["objdump", "-d", "--no-show-raw-insn", binary]
    listing = subprocess.check_output(command, text=True)
    return [int(after, 16) for after in re.findall(r"\tcall .*\n +([0-9a-f]+):", listing)]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], text: str) -> tuple[float, list[str]]:
    """The best CPU time, and the lines of the output."""
    times = []
    with tempfile.TemporaryFile("w+") as source:
        source.write(text)
        for _ in range(REPEATS):
            source.seek(0)
            before = cpu_seconds()
            output = subprocess.check_output(command, stdin=source, text=True, cwd="/")
            times.append(cpu_seconds() - before)
    return min(times), output.splitlines()


def our_places(line: str) -> list[tuple[str, int]]:
    frames = line.partition(" => ")[2].split(", inlined in ")
    places = (re.search(r"(?:^| )at (.*):(\d+)$", frame) for frame in frames)
    return [(os.path.basename(place[1]), int(place[2])) for place in places if place]


def their_places(line: str) -> list[tuple[str, int]]:
    frames = json.loads(line)["Symbol"]
    return [(os.path.basename(f["FileName"]), f["Line"]) for f in frames if f["Line"]]


def their_functions(line: str) -> list[str]:
    """Each function's last name. The demanglers spell types differently, and LLVM's may fail."""
    frames = json.loads(line)["Symbol"]
    names = (f["FunctionName"] for f in frames if not f["FunctionName"].startswith("_Z"))
    return [word for name in names for word in re.findall(r"(\w+)(?:[(<]|$)", name)[:1]]


def compare(warpcheck: str, binary: str) -> bool:
    sites = return_addresses(binary)
    addresses = random.Random(1).choices(sites, k=FRAMES)
    log = "".join(f"=========     Host Frame:{binary} [{at:#x}]\n" for at in addresses)
    bare = "".join(f"{at - 1:#x}\n" for at in addresses)
    ours, annotated = run([warpcheck, "symbolize"], log)
    theirs, _ = run(["llvm-symbolizer", f"--obj={binary}"], bare)
    command = ["llvm-symbolizer", f"--obj={binary}", "--output-style=JSON"]
    answers = subprocess.check_output(command, input=bare, text=True).splitlines()
    differing = {
        line: answer
        for line, answer in set(zip(annotated, answers, strict=True))
        if our_places(line) != their_places(answer)
        or not all(name in line for name in their_functions(answer))
    }
    print(
        f"{os.path.basename(binary)}: {len(set(addresses)):,} distinct frames, "
        f"{len(differing)} differ; warpcheck {ours:.2f} s, llvm-symbolizer {theirs:.2f} s"
    )
    for line, answer in list(differing.items())[:3]:
        print(line, answer, sep="\n")
    return ours <= theirs and not differing


if __name__ == "__main__":
    warpcheck, *binaries = map(os.path.abspath, sys.argv[1:])
    results = [compare(warpcheck, binary) for binary in binaries]
    sys.exit(not all(results))
