"""Runs the commands that the README, the manual and the man page show, as they are written.

A command is a line of a shell block, or a code span that has a program and something to work on.
Each must be in RESULTS or match NOT_RUN, so a new one fails the test until it is given a place.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import NVCC, ROOT, TIMEOUT, WARPCHECK, build
from workflows import warpcheck

BUILD = WARPCHECK.parent.parent
SAXPY = ROOT / "examples/saxpy.cu"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "packaging/warpcheck.1.in"]
PROGRAM = r"(?:\w+=\S+ )*(?:warpcheck|nvcc|cmake|ctest|cpack|python3?|mpirun|srun|\./dev|bench/\S+)"
FAULT, CLEAN = (1, "[out-of-bounds]"), (0, "no errors")

# The status, and something that is printed. Here ./app has a fault, except under a launcher.
RESULTS = {
    "nvcc -lineinfo -g app.cu -o app": (0, ""),
    "warpcheck examples/saxpy.cu": (1, "examples/saxpy.cu:12:9: error"),
    "warpcheck --html report.html ./app": FAULT,
    "warpcheck explain race": (0, "+    __syncthreads();"),
    "warpcheck explain KIND": (125, "warpcheck explain lists them"),
    "nvcc -g -G examples/saxpy.cu -o saxpy": (0, ""),
    "warpcheck ./app": FAULT,
    "warpcheck ./saxpy": FAULT,
    "warpcheck debug ./app": (0, "[out-of-bounds]"),
    "warpcheck debug ./saxpy": (0, "[out-of-bounds]"),
    "warpcheck --save-launch saved ./saxpy": (1, "saved a launch of saxpy"),
    "warpcheck replay saved/saxpy-*.launch": FAULT,
    "warpcheck debug saved/saxpy-*.launch": (0, "[out-of-bounds]"),
    "warpcheck doctor ./app": (0, "Every kernel can be checked"),
    "warpcheck doctor PROGRAM": (0, "Every kernel can be checked"),
    "warpcheck python script.py": FAULT,
    "warpcheck symbolize LOG": (0, " => "),
    "warpcheck symbolize --exe ./app crash.log": (0, " => "),
    "warpcheck --tool racecheck --error-exitcode 1 ./app": (0, "0 hazards"),
    "PATH=/usr/local/lib/warpcheck/bin:$PATH ./ci/sanitize.sh": (0, "Invalid __global__ read"),
    "mpirun -n 4 warpcheck --json run.%r.json ./app": CLEAN,
    "warpcheck report run.*.json": (0, "no errors in 4 launches"),
    "cmake --install build --prefix ~/.local": (0, ".local/bin/warpcheck"),
}
NOT_RUN = {
    r"warpcheck \S+\.cu(?<!saxpy\.cu)": "test_doc_reports.py compares its output",
    r"nvcc -lineinfo -g": "it names the flags",
    r"\./dev wheel|pip install .*|pytest --warpcheck": "tests/clients/test_wheel.py tries these",
    r"\./dev (build|demo|test|lint|sanitize)": "these are how CI runs the tests",
    r"\./dev (clients|browser|nightly)": "it downloads a gigabyte",
    r"\./dev bench|(python3 )?bench/\S+\.py .*": "benchmarks take minutes, and some a GPU",
    r"python3 run_forms\.py .*": "it records a GPU's answers",
    r"python3 (-B )?tests/test_docs\.py": "it rewrites a page; test_docs.py checks the result",
    r"srun .*": "it needs a Slurm cluster; test_saved.py gives its variables",
    r"torchrun .*": "it needs PyTorch; test_saved.py gives its variables",
    r"warpcheck python train\.py": "it needs PyTorch and a GPU",
    r"cd build && cpack|ctest -T memcheck": "test_install.py runs it, and tries the result",
}


def commands_of(page):
    text = page.read_text()
    lines = []
    if page.suffix == ".in":
        examples = text.split(".SH EXAMPLES\n.nf\n")[1].split(".fi")[0]
        return re.split(r"; |\n", examples.replace("\\-", "-").strip())
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S):
        lines += block.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", block, re.M)
    spans = re.findall(r"`([^`]+)`", re.sub(r"^```.*?^```", "", text, flags=re.M | re.S))
    for span in (" ".join(each.split()) for each in spans):
        is_name = re.fullmatch(r"warpcheck \S+|\S+ --?\S+", span) and "/" not in span
        if re.match(PROGRAM + " ", span) and not is_name and "[" not in span:
            lines.append(span)
    return [command for line in lines if (command := line.split("#")[0].strip())]


SHOWN = {command: page for page in PAGES for command in commands_of(page)}


def is_excused(command):
    return any(re.fullmatch(pattern, command) for pattern in NOT_RUN)


def test_every_command_is_run_or_excused():
    assert {command for command in SHOWN if not is_excused(command)} == set(RESULTS)
    for command in filter(is_excused, SHOWN):
        assert all((ROOT / path).exists() for path in re.findall(r"\b(?:bench|tests)/\S+", command))
        for name in re.findall(r"\./dev (\w+)", command):
            assert f" {name} " in (ROOT / "dev").read_text().split("Usage:")[1].replace('"', " ")
        for option in re.findall(r"warpcheck (--[\w-]+)", command):
            assert option in warpcheck("--help").stdout


def furnish(folder, command):
    """Makes the files that the command speaks of."""
    is_launched = "run." in command
    program = build(SAXPY, "-lineinfo -g -DFIXED" if is_launched else "-g -G")
    links = {"examples": ROOT / "examples", "build": BUILD, "app.cu": SAXPY}
    if "nvcc" not in command:
        links |= dict.fromkeys(["app", "saxpy", "PROGRAM"], program)
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (folder / "script.py").write_text("import subprocess; subprocess.run('./app')")
    (folder / "ci").mkdir()
    (folder / "ci/sanitize.sh").write_text("#!/bin/sh\ncompute-sanitizer ./app\n")
    (folder / "ci/sanitize.sh").chmod(0o755)
    if ".launch" in command:
        warpcheck("--save-launch", "saved", program, cwd=folder)
    if "symbolize" in command:
        printed = warpcheck("--tool=memcheck", program).stdout
        address = re.search(r"main .*\[(0x\w+)\]", printed)[1]
        for name in ["LOG", "crash.log"]:
            (folder / name).write_text(f"=========     Host Frame:./app [{address}]\n")
    for rank in range(4 if "report" in command else 0):
        place = {"RANK": str(rank), "WORLD_SIZE": "4"}
        warpcheck("--json", "run.%r.json", program, env=place, cwd=folder)


@pytest.mark.parametrize("command", RESULTS)
def test_command(command, tmp_path):
    furnish(tmp_path, command)
    folders = [WARPCHECK.parent, Path(NVCC).parent, Path(sys.executable).parent, os.environ["PATH"]]
    settings = {
        "HOME": str(tmp_path),
        "PATH": ":".join(map(str, folders)),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    done = subprocess.run(
        ["bash", "-c", command.replace("/usr/local", f"'{BUILD}'")],
        cwd=tmp_path,
        env=os.environ | settings,
        input="run\ncontinue\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
    )
    status, phrase = RESULTS[command]
    assert (done.returncode, phrase in done.stdout) == (status, True), done.stdout


def test_example_of_suppressions_loads(tmp_path):
    example = (ROOT / "docs/usage.md").read_text().split("## Suppressions")[1].split("```")[1]
    (tmp_path / "rules").write_text(example)
    done = warpcheck("--suppressions", tmp_path / "rules", build(SAXPY, "-g -G"))
    assert (done.returncode, "5 unused" in done.stderr) == (1, True), done.stderr
