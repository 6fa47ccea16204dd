"""The GPU engine. Without a GPU it is stacked on the CPU engine's driver, under a second warpcheck
that must find nothing: a faulty access that got past the instrumenter's checks would show there."""

import functools
import json
import re
import tempfile
from pathlib import Path

import pytest
from harness import (
    LIBRARIES,
    MODES,
    PROGRAMS,
    WARPCHECK,
    Run,
    assert_clean,
    assert_matches_marks,
    build,
    check,
)

SOURCE = PROGRAMS / "gpu/checks.cu"
HAS_GPU = any(Path("/dev").glob("nvidia[0-9]*"))
STACKED = (
    'export OUTER_SOCKET="$WARPCHECK_SOCKET" OUTER_CHECKS="$WARPCHECK_CHECKS";'
    'exec env -u LD_AUDIT -u LD_PRELOAD "$@"'
)


@functools.cache
def stand_in_runtime():
    versions = WARPCHECK.parent.parent / "programs/libcudart.map"
    versions.parent.mkdir(exist_ok=True)
    with open(versions, "a") as file:
        file.write("" if file.tell() else "libcudart.so.13 { global: *; };\n")
    flags = f"-shared -cudart none -g -Xcompiler -fPIC -Xlinker --version-script={versions}"
    flags += f" -Xlinker {LIBRARIES}/gpu/libcuda.so.1"
    return build(PROGRAMS / "gpu/runtime.c", flags, "libcudart.so.13").parent


def on_gpu(*arguments):
    if HAS_GPU:
        return check("--engine", "gpu", *arguments)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "inner.json"
        outer = check(
            *("--engine", "cpu", "--checks", "memory", "sh", "-c", STACKED, "sh"),
            f"WARPCHECK_DRIVER={LIBRARIES}/libwarpcheck.so",
            f"LD_LIBRARY_PATH={stand_in_runtime()}",
            *(WARPCHECK, "--json", saved, *arguments),
        )
        assert set(outer.kinds) <= {"assert", "host-access"}, outer.stderr
        assert not outer.report["refusals"], outer.stderr
        return Run(outer.status, outer.stdout, outer.stderr, json.loads(saved.read_text()))


def program(mode="optimised", is_fixed=False):
    return build(SOURCE, MODES[mode] + " -cudart shared" + " -DFIXED" * is_fixed)


def coverage(run, name):
    (found,) = (kernel for kernel in run.report["coverage"] if name in kernel["kernel"])
    return found


def cases(source):
    lines = []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        lines.append((number, line))
        if match := re.match(r"CASE\((\w+)\)", line):
            yield pytest.param(match[1], lines, id=match[1])
            lines = []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "lines"), list(cases(SOURCE)))
def test_case(name, lines, mode):
    run = on_gpu(program(mode, is_fixed=True), name)
    assert_clean(run)
    for kernel in run.report["coverage"]:
        assert kernel["checked"]["memory"] == kernel["launches"], run.stderr
    if any("expect:" in line for _, line in lines):
        assert_matches_marks(on_gpu(program(mode), name), SOURCE, lines)
