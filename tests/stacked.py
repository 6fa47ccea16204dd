"""Runs the GPU engine. Without a GPU it is stacked on the CPU engine's driver, under a second
warpcheck that must find nothing: a faulty access that got past the instrumenter shows there."""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import HAS_GPU, LIBRARIES, PROGRAMS, TIMEOUT, WARPCHECK, Run, build, check, write_once

STACKED = (
    'export OUTER_SOCKET="$WARPCHECK_SOCKET" OUTER_CHECKS="$WARPCHECK_CHECKS"'
    ' OUTER_ARCH="$WARPCHECK_ARCH" OUTER_DEVICES="$WARPCHECK_DEVICES";'
    'WARPCHECK_KEEP= exec env -u LD_AUDIT LD_PRELOAD="$SANITIZER_RUNTIME" "$@"'
)


@functools.cache
def stand_in_runtime():
    versions = write_once("libcudart.so.13 { global: *; };\n", "libcudart.map")
    flags = f"-shared -cudart none -g -Xcompiler -fPIC -Xlinker --version-script={versions}"
    flags += f" -Xlinker {LIBRARIES}/gpu/libcuda.so.1"
    return build(PROGRAMS / "gpu/runtime.c", flags, "libcudart.so.13").parent


def stacked(*arguments, env=None, below=("assert", "host-access"), architecture="80", devices=1):
    """Runs warpcheck with the GPU engine, and returns its status and output."""
    if HAS_GPU:
        environment = os.environ | {"WARPCHECK_DRIVER": ""} | (env or {})
        command = [WARPCHECK, *arguments]
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=TIMEOUT, env=environment
        )
        return done.returncode, done.stdout, done.stderr
    outer = check(
        *(
            "--engine",
            "cpu",
            "--checks",
            "memory",
            "--arch",
            architecture,
            "--devices",
            str(devices),
        ),
        *("sh", "-c", STACKED, "sh"),
        f"WARPCHECK_DRIVER={LIBRARIES}/libwarpcheck.so",
        f"LD_LIBRARY_PATH={stand_in_runtime()}",
        *(WARPCHECK, *arguments),
        env=env,
    )
    assert set(outer.kinds) <= set(below), outer.stderr
    assert not outer.report["refusals"], outer.stderr
    return outer.status, outer.stdout, outer.stderr


def on_gpu(*arguments, **options):
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "report.json"
        ending = stacked("--json", saved, *arguments, **options)
        return Run(*ending, json.loads(saved.read_text()))
