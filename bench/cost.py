"""Prints an engine's cost on bench/workloads.cu: cost.py WARPCHECK WORKLOADS [cpu|gpu]"""

import os
import subprocess
import sys
from statistics import geometric_mean

REPEATS = 3
CHECKED, PLAIN, FIRST = 1, 2, 3  # columns of the workloads' output


def best_seconds(command: list[str], repeats: int = REPEATS) -> dict[str, list[float]]:
    """Each workload's best time in each column. A wrong result or a finding fails the run."""
    best: dict[str, list[float]] = {}
    for _ in range(repeats):
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = (line.split() for line in output.splitlines() if line.endswith(" ok"))
        for name, *times, _verdict in rows:
            row = [0.0, *map(float, times)]
            best[name] = list(map(min, row, best.get(name, row)))
    return best


def peak_mebibytes(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_maxrss / 1024


def show(label: str, ratios: dict[str, float], digits: int) -> None:
    details = " ".join(f"{name} {ratio:.{digits}f}" for name, ratio in ratios.items())
    print(f"{label}: {geometric_mean(ratios.values()):.{digits}f}x; {details}")


def measure_gpu(warpcheck: str, workloads: str) -> None:
    plain = best_seconds([workloads, "medium"])
    ours = [warpcheck, "--engine", "gpu"]
    tools = {
        "default": (ours, REPEATS),
        "--deep all": ([*ours, "--deep", "all"], REPEATS),
        "no verdicts": (["env", "WARPCHECK_REFERENCE=1", *ours, "--deep", "all"], REPEATS),
        "--checks memory": ([*ours, "--checks", "memory"], REPEATS),
        "racecheck": (["compute-sanitizer", "--tool", "racecheck"], 1),
    }
    for label, (tool, repeats) in tools.items():
        times = best_seconds([*tool, workloads, "medium"], repeats)
        show(label, {name: times[name][CHECKED] / plain[name][CHECKED] for name in plain}, 2)
        firsts = {name: times[name][FIRST] / plain[name][FIRST] for name in plain}
        if label != "no verdicts":  # whose CPU engine takes no fast path either
            show("  first launch, with its loading", firsts, 1)


def measure_cpu(warpcheck: str, workloads: str) -> None:
    def command(checks: str, *arguments: str) -> list[str]:
        options = ["--engine", "cpu", "--jobs", "1", "--checks", checks]
        return [warpcheck, *options, workloads, "small", *arguments]

    for checks in ["memory", "all"]:
        times = best_seconds(command(checks))
        ratios = {
            name: row[CHECKED] / row[PLAIN] for name, row in times.items() if row[PLAIN] > 1e-5
        }
        show(f"--checks {checks}", ratios, 1)

    touched = 3 * 4  # axpy uses three arrays of 4 MiB
    shadow = peak_mebibytes(command("all", "axpy")) - peak_mebibytes(command("memory", "axpy"))
    print(f"shadow memory: {shadow / touched:.1f}x the {touched} MiB that axpy touches")


if __name__ == "__main__":
    (measure_gpu if sys.argv[3:] == ["gpu"] else measure_cpu)(*sys.argv[1:3])
