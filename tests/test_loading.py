"""The ways in which device code gets in: linked, out of cubins, loaded by hand, in plug-ins."""

import functools
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import LIBRARIES, NVCC, PROGRAMS, assert_clean, build, check, line_of

HERE = PROGRAMS / "loading"
KERNELS, PART = HERE / "kernels.cu", HERE / "linked_part.cuh"
DRIVER = LIBRARIES / "libwarpcheck.so"
MACHINE_CODE_ONLY = "-gencode arch=compute_80,code=sm_80"


@functools.cache
def toolkit():
    plan = subprocess.run([NVCC, "-dryrun", "-c", "a.cu"], capture_output=True, text=True).stderr
    return Path(re.search(r'INCLUDES="-I([^"]+)"', plan)[1]).parent


def compile_c(source, output, *flags):
    command = ["cc", source, "-g", "-w", "-o", output, *flags, f"-I{toolkit()}/include"]
    subprocess.run(command, check=True)
    return output


def innermost(run, depth=1):
    (finding,) = run.findings
    assert finding["kind"] == "out-of-bounds"
    return [(frame["file"], frame["line"]) for frame in finding["sites"][0]["stack"][:depth]]


def place(source, text):
    return str(source), line_of(source, text)


@pytest.mark.parametrize("flags", ["-arch=sm_80 -G", f"{MACHINE_CODE_ONLY} -lineinfo"])
def test_separate_compilation_with_a_static_library(flags):
    part = build(PART, f"-x cu -lib -rdc=true {flags}", "libpart.a")
    program = build(HERE / "linked.cu", f"-rdc=true {flags} {part}")
    run = check(program)
    assert (run.status, run.findings) == (0, []), run.stderr
    assert run.stdout == "main's string\nthe part's string\n1 246 2 7 2 2 9 6\n"
    assert innermost(check(program, "faulty"), 3) == [
        place(PART, "// the read"),
        place(PART, "// the inlined call"),
        place(HERE / "linked.cu", "out[0] = read_at(out, 8)"),
    ]


def test_linked_part_without_ptx_is_refused_only_when_used():
    part = build(PART, f"-x cu -lib -rdc=true {MACHINE_CODE_ONLY}", "libpart.a")
    run = check(build(HERE / "linked.cu", f"-rdc=true -arch=sm_80 {part}"))
    assert run.status == 125 and "no PTX" in run.stderr
    checked = {each["kernel"]: each["checked"]["memory"] for each in run.report["coverage"]}
    assert checked == {"write_own(int*)": 1, "use_part(int*)": 0}
    assert "linked with a part that cannot be run" in run.stderr


@pytest.fixture
def driver_user(tmp_path):
    return compile_c(HERE / "driver_user.c", tmp_path / "user", DRIVER)


@pytest.mark.parametrize(
    "flags",
    [
        "-ptx -arch=sm_80 -lineinfo",
        "-cubin -arch=sm_80 -lineinfo",
        "-cubin -arch=sm_90 -G",
        "-cubin -arch=sm_120 -lineinfo",
        f"-fatbin {MACHINE_CODE_ONLY} -lineinfo -Xfatbin=-compress-all",
    ],
)
def test_image_loaded_by_hand(flags, driver_user):
    image = build(KERNELS, flags)
    assert_clean(check(driver_user, "4", image))
    assert innermost(check(driver_user, "5", image)) == [place(KERNELS, "// the write")]


def test_free_after_shutdown_is_not_also_a_leak(tmp_path):
    assert check(compile_c(HERE / "late_free.c", tmp_path / "late", DRIVER)).kinds == ["api-error"]


def test_cubin_without_lines_is_refused(driver_user):
    run = check(driver_user, "4", build(KERNELS, "-cubin -arch=sm_80"))
    assert run.status == 125
    assert "-lineinfo" in run.stderr and "--engine gpu" in run.stderr


def test_matching_cubin_is_preferred_to_older_ptx(driver_user):
    older = "-fatbin -gencode arch=compute_75,code=compute_75"
    run = check(driver_user, "4", build(KERNELS, f"{older} {MACHINE_CODE_ONLY}"))
    assert "other __CUDA_ARCH__ branches" in run.stderr
    run = check(driver_user, "4", build(KERNELS, f"{older} {MACHINE_CODE_ONLY} -lineinfo"))
    assert_clean(run)
    assert "__CUDA_ARCH__" not in run.stderr


SCALE = """.version 8.0
.target sm_80
.address_size 64
.visible .func (.param .b32 result) scale(.param .b32 x) {
  .reg .b32 r;
  ld.param.b32 r, [x];
  add.s32 r, r, r;
  st.param.b32 [result], r;
  ret;
}
"""


def test_linking_by_hand(driver_user, tmp_path):
    scale = tmp_path / "scale.ptx"
    scale.write_text(SCALE)
    kernels = build(KERNELS, "-lib -rdc=true -arch=sm_80 -lineinfo -DLINKED", "kernels.a")
    (device_runtime,) = {path.resolve() for path in toolkit().glob("lib*/libcudadevrt.a")}
    assert_clean(check(driver_user, "4", kernels, scale, device_runtime))
    run = check(driver_user, "4", kernels, device_runtime)
    assert (run.status, "scale is not defined" in run.stderr) == (125, True), run.stderr
    run = check(driver_user, "4", kernels, scale, scale)
    assert (run.status, "two of its parts define scale" in run.stderr) == (125, True)


@pytest.mark.parametrize("library", ["libcudart_static.a", "libcudart.so.12"])
@pytest.mark.parametrize("stream", ["-DLEGACY", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
def test_cuda_12_runtime(library, stream, tmp_path):
    wheel = importlib.metadata.distribution("nvidia-cuda-runtime-cu12")
    folder = wheel.locate_file("nvidia/cuda_runtime")
    flags = [stream, f"-I{folder}/include", f"{folder}/lib/{library}"]
    program = compile_c(HERE / "cuda12_user.c", tmp_path / "user", *flags)
    assert_clean(check(program, build(KERNELS, "-ptx -arch=sm_80 -lineinfo")))


def python(script, *arguments, **options):
    return check(sys.executable, "-c", script, *arguments, **options)


@pytest.fixture
def plugin():
    return build(HERE / "plugin.cu", "-shared -Xcompiler -fPIC -arch=sm_80 -lineinfo", "p.so")


def test_devices_share_only_managed_variables(plugin):
    script = "import ctypes, sys; print([ctypes.CDLL(sys.argv[1]).run(n, 4) for n in (0, 1, 0)])"
    run = check("--devices", "2", sys.executable, "-c", script, plugin)
    assert (run.status, run.stdout) == (0, "[104, 204, 308]\n"), run.stderr


def test_library_that_is_opened_twice(plugin):
    script = """import ctypes, _ctypes, sys
for threads in 4, 5:
    plugin = ctypes.CDLL(sys.argv[1])
    print(plugin.run(0, threads))
    _ctypes.dlclose(plugin._handle)"""
    run = python(script, plugin)
    assert run.stdout == "104\n105\n"
    assert innermost(run) == [place(HERE / "plugin.cu", "// the write")]


def with_stand_in(folder, name, script):
    flags = ["-shared", "-fPIC", "-falign-functions=16", DRIVER]
    library = compile_c(HERE / "stand_in.c", folder / name, *flags)
    return python(f"from ctypes import *\nlib = CDLL('{library}')\n{script}")


def test_function_of_a_newer_runtime_is_refused_by_name(plugin, tmp_path):
    newer = tmp_path / "newer.so"
    subprocess.run(["objcopy", "--redefine-sym=cudaMalloc=cudaNovel", plugin, newer], check=True)
    run = python("import ctypes, sys; ctypes.CDLL(sys.argv[1]).run(0, 1)", newer)
    assert "cudaNovel is not implemented" in run.stderr
    assert run.report["refusals"]


def test_library_that_another_thread_opens(tmp_path):
    library = compile_c(HERE / "stand_in.c", tmp_path / "libown.so", "-shared", "-fPIC", DRIVER)
    script = f"threading.Thread(target=lambda: print(bool(ctypes.CDLL('{library}')))).start()"
    assert python(f"import ctypes, threading; {script}").stdout == "True\n"


def test_a_profiler_is_told_that_there_is_no_gpu(tmp_path):
    run = with_stand_in(tmp_path, "libcupti.so.13", "print(lib.cuptiSubscribe())")
    assert (run.status, run.stdout) == (0, "27\n") and "note: a profiler" in run.stderr


def test_cublas_handle(tmp_path):
    script = """handle, stream = c_void_p(), c_void_p()
print(lib.cublasCreate_v2(byref(handle)), lib.cublasSetStream_v2(handle, c_void_p(2)),
      lib.cublasGetStream_v2(handle, byref(stream)), stream.value,
      lib.cublasDestroy_v2(handle), lib.cublasDestroy_v2(handle))"""
    run = with_stand_in(tmp_path, "libcublas.so.13", script)
    assert (run.status, run.stdout) == (1, "0 0 0 2 0 1\n"), run.stderr
    assert "cublasDestroy failed with CUBLAS_STATUS_NOT_INITIALIZED" in run.stderr


@pytest.mark.parametrize(
    ("name", "function", "status"),
    [
        ("libcublas.so.12", "cublasStrsm_v2", 15),
        ("libnccl.so.2", "ncclAllReduce", 1),
        ("libcufile.so.0", "cuFileRead", 99),
    ],
)
def test_library_call_is_refused_by_name(name, function, status, tmp_path):
    run = with_stand_in(tmp_path, name, f"print(lib.{function}())")
    assert (run.status, run.stdout) == (125, f"{status}\n")
    assert f"{function.removesuffix('_v2')} needs NVIDIA's machine code" in run.stderr
    assert "--engine gpu" in run.stderr


@pytest.mark.parametrize(("given", "added"), [("-w", ["-lineinfo"]), ("-G", [])])
def test_nvrtc_is_asked_for_lines(given, added, tmp_path):
    script = f"lib.nvrtcCompileProgram(None, 1, byref(c_char_p(b'{given}')))"
    run = with_stand_in(tmp_path, "libnvrtc.so.13", script)
    assert (run.stdout.split(), run.report["refusals"]) == ([given, *added], [])


def test_a_compilation_that_rejects_our_flag_is_made_without_it(tmp_path):
    script = "print(lib.nvrtcCompileProgram(None, 1, byref(c_char_p(b'--alone'))))"
    run = with_stand_in(tmp_path, "libnvrtc.so.13", script)
    assert sorted(run.stdout.split()) == ["--alone", "--alone", "-lineinfo", "0"]


def newer_program(folder, flags):
    """Calls a function of a driver that is newer than our headers."""
    (folder / "driver.c").write_text(
        "int cuInit() { return 0; } int cuNovel(int x) { return x + 1; }"
    )
    (folder / "main.c").write_text('int main() { cuInit(0); printf("%d\\n", cuNovel(-1)); }')
    driver = folder / "libcuda.so.1"
    compile_c(folder / "driver.c", driver, "-shared", "-Wl,-soname,libcuda.so.1")
    return compile_c(folder / "main.c", folder / "main", driver, *flags.split())


@pytest.mark.parametrize("flags", ["", "-fno-plt -Wl,-z,now"])
def test_a_newer_function_is_refused_by_name(flags, tmp_path):
    run = check(newer_program(tmp_path, flags))
    assert (run.status, run.stdout) == (125, "801\n")
    assert "cuNovel is not implemented" in run.stderr


@pytest.mark.parametrize("flags", ["", "-fno-plt -Wl,-z,now"])
def test_a_newer_function_reaches_a_real_driver(flags, tmp_path):
    program = newer_program(tmp_path, flags)
    run = check(program, env={"WARPCHECK_DRIVER": str(tmp_path / "libcuda.so.1")})
    assert (run.status, run.stdout) == (0, "0\n"), run.stderr
    assert "cuNovel is unknown to this warpcheck" in run.stderr


STAND_IN_PACKAGES = {
    "sitecustomize.py": "print('the user has one too')",
    "cupy/__init__.py": "from cupy import cuda",
    "cupy/cuda/__init__.py": """from . import compiler
class get_current_stream: is_capturing = [True, False].pop
class MemoryPool: malloc = free_all_blocks = 'pooled'.format
Memory, MemoryPointer = int, 'exactly {}'.format
def set_allocator(allocate): print(allocate(40), allocate(40))""",
    "cupy/cuda/compiler.py": "_compile_module_with_cache = print",
    "numba/__init__.py": "",
    "numba/cuda/__init__.py": "from .decorators import jit",
    "numba/cuda/decorators.py": "class config: CUDA_DEBUGINFO_DEFAULT = 0\n"
    "def jit(**options): print(options.get('lineinfo'))",
    "numba_cuda_mlir/decorators.py": "def mlir_jit(**options): print(options)",
    "pycuda/compiler.py": "DEFAULT_NVCC_FLAGS = ['-w']\ncompile = print",
    "cuda/core.py": "class Program:\n  def __init__(self, code, kind): print(code)",
    "cuda/bindings/nvrtc.py": "def nvrtcCreateProgram(source): print(source.decode())",
    "script.py": """import cupy, numba.cuda
cupy.cuda.compiler._compile_module_with_cache('''
code''')
cupy.cuda.compiler._compile_module_with_cache('made' + ' up', ('-G',))
numba.cuda.jit()
numba.cuda.jit(debug=True)
import numba_cuda_mlir.decorators, pycuda.compiler, cuda.core, cuda.bindings.nvrtc
numba_cuda_mlir.decorators.mlir_jit()
pycuda.compiler.compile('first')
cuda.core.Program('second', 'c++')
cuda.core.Program('assembly', 'ptx')
cuda.bindings.nvrtc.nvrtcCreateProgram(b'third')""",
}


def test_python_libraries_are_set_up(tmp_path):
    for name, text in STAND_IN_PACKAGES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    settings = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    # Outside the virtual environment, where the real packages may be.
    run = check(Path(sys.executable).resolve(), tmp_path / "script.py", env=settings)
    (saved,) = tmp_path.glob("warpcheck/sources/*")
    assert saved.read_text() == "made up"
    assert run.stdout.splitlines() == [
        "the user has one too",
        "exactly 40 pooled",
        f'#line 2 "{tmp_path}/script.py"',
        "",
        "code ('-lineinfo',)",
        f'#line 1 "{saved}"',
        "made up ('-G',)",
        "True",
        "None",
        "{'lineinfo': True, 'cache': False}",
        f'#line 9 "{tmp_path}/script.py"',
        "first nvcc ['-w', '-lineinfo']",
        f'#line 10 "{tmp_path}/script.py"',
        "second",
        "assembly",
        f'#line 12 "{tmp_path}/script.py"',
        "third",
    ]
