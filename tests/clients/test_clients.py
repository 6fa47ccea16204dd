"""Real toolkits and libraries, too large for CI. `./dev clients` installs them and runs this."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from debugging import debug
from harness import PROGRAMS, ROOT, assert_clean, assert_matches_marks, check, line_of

HERE = Path(__file__).parent
CUDA_12 = Path(os.environ.get("CUDA_12", ROOT / ".toolchain/cuda12"))
CORPUS = [
    "out-of-bounds_off_by_one.cu",
    "out-of-bounds_local_array.cu",
    "race_shared_transpose.cu",
    "uninit_partial_memset.cu",
]


@pytest.mark.parametrize("script", sorted(path.name for path in HERE.glob("*_script.py")))
def test_python_kernel(script, tmp_path):
    source = HERE / script
    settings = {"CUPY_CACHE_DIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert_clean(check(sys.executable, source, "9", env=settings))
    run = check(sys.executable, source, "10", env=settings)
    assert run.kinds == ["out-of-bounds"], run.stderr
    frame = run.findings[0]["sites"][0]["stack"][0]
    assert (frame["file"], frame["line"]) == (str(source), line_of(source, "the write"))
    assert {site["stack"][0]["file"] for site in run.findings[0]["sites"]} == {str(source)}


def test_numbas_linked_kernels():
    source = HERE / "numba_linked.py"
    assert_clean(check(sys.executable, source, "9"))
    run = check(sys.executable, source, "10")
    assert set(run.kinds) == {"out-of-bounds"}, run.stderr
    assert run.findings[0]["sites"][0]["stack"][0]["line"] == line_of(source, "the write")


def test_pycudas_primary_context():
    assert_clean(check(sys.executable, "-c", "import pycuda.autoprimaryctx; print('ok')"))


@pytest.mark.parametrize("script", ["cupy_libraries.py", "cupy_graph.py"])
def test_correct_cupy_script(script, tmp_path):
    assert_clean(check(sys.executable, HERE / script, env={"CUPY_CACHE_DIR": str(tmp_path)}))


def clang(folder):
    """clang wants the layout of NVIDIA's installer, and one header of cuRAND."""
    toolkit, target = folder / "toolkit", CUDA_12 / "targets/x86_64-linux"
    toolkit.mkdir()
    for name in "bin", "nvvm":
        (toolkit / name).symlink_to(CUDA_12 / name)
    for name in "include", "lib":
        (toolkit / name).symlink_to(target / name)
    (folder / "curand_mtgp32_kernel.h").touch()
    flags = f"--cuda-path={toolkit} --cuda-gpu-arch=sm_80 -I{folder} -L{toolkit}/lib"
    return ["clang++-19", *flags.split()], ["-lcudart_static"]


@pytest.mark.parametrize("name", CORPUS)
@pytest.mark.parametrize(
    "command",
    [
        "nvcc -lineinfo",
        "nvcc -G -rdc=true -cudart shared",
        "nvcc -lineinfo -gencode arch=compute_70,code=sm_70",
        "clang -O2",
        "clang -O0",
    ],
)
def test_other_compiler(command, name, tmp_path):
    compiler, *flags = command.split()
    start, libraries = clang(tmp_path) if compiler == "clang" else ([CUDA_12 / "bin/nvcc"], [])
    source, program = PROGRAMS / "corpus" / name, tmp_path / "program"
    build = [*start, source, "-g", "-w", *flags, *libraries, "-o", program]
    subprocess.run(build, check=True)
    assert_matches_marks(check(program), source, enumerate(source.read_text().splitlines(), 1))
    subprocess.run([*build, "-DFIXED"], check=True)
    assert_clean(check(program))


def test_numbas_variables_in_the_debugger():
    script = HERE / "numba_debugged.py"
    stop = f"break {script.name}:{line_of(script, '# the write')} if i == 3"
    commands = ["set breakpoint pending on", stop, "run", "print value", "print last"]
    session = debug(sys.executable, *commands, arguments=[script])
    assert (session.value("value"), session.value("last")) == ("7.5", "9")
