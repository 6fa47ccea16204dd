"""What warpcheck costs a PyTorch training step on a GPU: `training.py WARPCHECK [MODE...]`.

Each mode of train.py runs with and without it. The mode `all` compares `--deep all` with
compute-sanitizer on the eager step.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

WORKLOAD = [sys.executable, str(Path(__file__).with_name("train.py"))]
WATCH_MEMORY = "nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits -lms 200"


class Run(NamedTuple):
    loss: str
    milliseconds: float
    mebibytes: int


def measure(tool: list[str], mode: str) -> Run:
    with subprocess.Popen(WATCH_MEMORY.split(), stdout=subprocess.PIPE, text=True) as watcher:
        try:
            output = subprocess.check_output([*tool, *WORKLOAD, mode], text=True)
        finally:
            watcher.terminate()
        peak = max(map(int, watcher.communicate()[0].split()))
    words = next(line for line in output.splitlines() if line.startswith(mode)).split()
    return Run(words[2], float(words[3]), peak)


def compare(warpcheck: str, mode: str) -> None:
    plain = measure([], mode)
    with tempfile.NamedTemporaryFile() as report:
        checked = measure([warpcheck, "--json", report.name], mode)
        kernels = json.loads(Path(report.name).read_text())["coverage"]
    reached = sum(bool(each["checked"]["memory"] or each.get("partly_checked")) for each in kernels)
    print(
        f"{mode}: loss {plain.loss} and {checked.loss}; {plain.milliseconds} ms a step, "
        f"{checked.milliseconds / plain.milliseconds:.2f} times; {plain.mebibytes} MiB, "
        f"{checked.mebibytes / plain.mebibytes:.3f} times; {reached} of {len(kernels)} kernels",
        flush=True,
    )


def compare_with_memcheck(warpcheck: str) -> None:
    ours = measure([warpcheck, "--deep", "all"], "eager").milliseconds
    theirs = measure(["compute-sanitizer"], "eager").milliseconds
    print(f"all: {ours} ms a step, and {theirs} under memcheck", flush=True)


def main(warpcheck: str, *modes: str) -> None:
    for mode in modes or ["eager", "compile", "overhead", "graph", "llama", "all"]:
        if mode == "all":
            compare_with_memcheck(warpcheck)
        else:
            compare(warpcheck, mode)


if __name__ == "__main__":
    main(*sys.argv[1:])
