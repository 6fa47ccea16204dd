"""The wheel of `./dev wheel`, in a new environment outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

SAXPY = ROOT / "examples/saxpy.cu"
WHEELS = sorted(ROOT.glob("dist/*.whl"), key=lambda path: path.stat().st_mtime)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    return done.returncode, done.stdout + done.stderr


def install(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
    return folder


def check_example(prefix, folder, *flags):
    program = folder / "saxpy"
    subprocess.run([prefix / "bin/warpcheck-nvcc", *flags, SAXPY, "-o", program], check=True)
    status, output = run(prefix / "bin/warpcheck", program, cwd="/")
    assert status == 1 and "saxpy.cu:12:9: error" in output, output
    return program


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("environment"), f"{WHEELS[-1]}[cuda]")


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_every_command(prefix, runtime, tmp_path):
    program = check_example(prefix, tmp_path, "-g", "-G", "-cudart", runtime)
    session = ["-batch", "-nx", "-ex", "run", "-ex", "print i", program]
    assert "$1 = 1000" in run(prefix / "bin/warpcheck-gdb", *session)[1]
    assert "Invalid __global__" in run(prefix / "lib/warpcheck/bin/compute-sanitizer", program)[1]


def test_it_needs_and_exports_no_other_library(prefix):
    allowed = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libgcc_s.", "ld-", "libwarp")
    for file in [prefix / "bin/warpcheck", *prefix.glob("lib/warpcheck/**/libwarpcheck*.so")]:
        lines = run("objdump", "-p", file)[1].splitlines()
        assert all(line.split()[1].startswith(allowed) for line in lines if "NEEDED" in line), file
    exported = run("nm", "-D", "--defined-only", prefix / "lib/warpcheck/libwarpcheck.so")[1]
    assert "cudaMalloc" in exported and "ZSTD" not in exported and "LZ4" not in exported
    assert "manylinux" in WHEELS[-1].name and list(prefix.glob("**/libsanitizer-public.so"))


def test_the_example_project(prefix, tmp_path):
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "pytorch.pth").write_text(
        "\n".join(each for each in sys.path if "-packages" in each)
    )
    project = Path(shutil.copytree(ROOT / "examples/triton", tmp_path / "project"))
    command = [prefix / "bin/python", "-m", "pytest", "--warpcheck", "-n", "2"]
    status, output = run(*command, cwd=project)
    assert status == 0 and "3 passed" in output, output
    source = project / "softmax.py"
    source.write_text(source.read_text().replace("(weights), mask=j < columns", "(weights)"))
    status, output = run(*command, cwd=project)
    assert status == 1 and "2 failed, 1 passed" in output and "softmax.py:14:" in output, output


def test_installing_from_git(tmp_path):
    check_example(
        install(tmp_path, f"warpcheck[cuda] @ git+file://localhost{ROOT}"), tmp_path, "-lineinfo"
    )
