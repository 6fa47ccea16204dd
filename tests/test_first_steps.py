"""What a newcomer types first does what they expect."""

import os
import sys
from pathlib import Path

import pytest
from harness import NVCC
from workflows import faults, warpcheck

PATH = {"PATH": f"{Path(sys.executable).parent}:{Path(NVCC).parent}:{os.environ['PATH']}"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


def test_help_is_that_of_the_option():
    assert warpcheck("help").stdout == warpcheck("--help").stdout
    for command in ["run", "debug", "report", "doctor", "symbolize", "explain"]:
        assert warpcheck("help", command).stdout == warpcheck(command, "--help").stdout != ""
    assert warpcheck("help", "race").stdout == warpcheck("explain", "[race]").stdout != ""
    assert "barrier-divergence" in warpcheck("explain").stdout


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("help nothing", "no command named 'nothing'"),
        ("explain ../python/sitecustomize", "no kind of finding"),
        ("absent.py", "cannot read absent.py: No such file"),
        ("absent.cu", "cannot read absent.cu: No such file"),
    ],
)
def test_mistake_is_explained(words, complaint):
    done = warpcheck(*words.split())
    assert (done.returncode, complaint in done.stderr) == (125, True)
    assert os.listdir("tmp") == []


@pytest.mark.parametrize(
    ("first_line", "mode"), [("", 0o644), ("", 0o755), ("#!/bin/false", 0o644)]
)
def test_script_is_run_by_python(first_line, mode):
    script = Path("my script.py")
    script.write_text(f"{first_line}\nimport subprocess, sys\nsubprocess.run(sys.argv[1:])\n")
    script.chmod(mode)
    done = warpcheck(script, faults(), "overrun", env=PATH)
    assert (done.returncode, "[out-of-bounds]" in done.stderr) == (1, True)


def test_runnable_script_keeps_its_own_interpreter():
    script = Path("script.py")
    script.write_text(f"#!/bin/sh\nexec {faults()} overrun\n")
    script.chmod(0o755)
    assert warpcheck("script.py").returncode == 1


def test_source_is_built_run_and_removed():
    Path("my app.CU").write_bytes(
        b"\xef\xbb\xbf#include <cstdio>\r__global__ void f(int *p) { p[SIZE] = 1; }\r\n"
        b"int main(int, char **words) {\r\n"
        b"    int *p; cudaMalloc(&p, 4); f<<<1, 1>>>(p); cudaFree(p); puts(words[1]);\r\n}\r\n"
    )
    done = warpcheck("my app.CU", "an argument", env=PATH | {"NVCC_APPEND_FLAGS": "-DSIZE=1"})
    assert (done.returncode, done.stdout) == (1, "an argument\n"), done.stderr
    assert ": error: 4-byte write" in done.stderr
    assert "    2 | __global__ void f(int *p) { p[SIZE] = 1; }\n" in done.stderr
    assert "at my app.CU:4 in main" in done.stderr
    assert (sorted(os.listdir()), os.listdir("tmp")) == (["my app.CU", "tmp"], [])


def test_source_that_does_not_build_shows_why():
    Path("app.cu").write_text('#include "absent.h"\n')
    done = warpcheck("app.cu", env=PATH)
    assert (done.returncode, os.listdir("tmp")) == (125, [])
    assert done.stderr.index("absent.h") < done.stderr.index("nvcc did not build app.cu")


@pytest.mark.parametrize(
    ("source", "settings", "flags"),
    [
        ("", "", ["-arch=sm_80"]),
        ("cuTensorMapEncodeTiled(CUtensorMap)", "", ["-arch=sm_90", "-lcuda"]),
        ("wgmma.mma_async", "", ["-gencode=arch=compute_90a,code=[sm_90a,compute_90a]"]),
        ("#include <cublas_v2.h>", "-arch=sm_86", ["-lcublas"]),
    ],
)
def test_source_gets_the_flags_that_it_needs(source, settings, flags):
    Path("app.cu").write_text(source)
    Path("nvcc").write_text('#!/bin/sh\necho "$@"; exit 1\n')
    Path("nvcc").chmod(0o755)
    done = warpcheck("app.cu", env={"PATH": os.getcwd(), "NVCC_APPEND_FLAGS": settings})
    assert done.stderr.splitlines()[0].split("app.cu")[1].split() == flags


def test_source_without_a_compiler():
    Path("app.cu").touch()
    done = warpcheck("app.cu", env={"PATH": "/nonexistent", "CUDA_HOME": "/nonexistent"})
    assert (done.returncode, "install the CUDA toolkit" in done.stderr) == (125, True)
