"""Sets Python's GPU libraries up for checking, as they are imported.

warpcheck puts this folder on PYTHONPATH. Checking needs line information, which also keeps the PTX
in machine code, and one allocation for each array where an allocator cannot be watched.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # every Python process runs this file, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
ON_CPU_ENGINE = "libwarpcheck.so" in os.environ.get("LD_PRELOAD", "")
MAX_SAVED_FILES = 2000
MAX_SAVED_BYTES = 64 << 20


def program_files() -> Iterator[str]:
    """Those of the calls in progress, then those of the modules that are not installed packages."""
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__") or ""
        if path.endswith(".py") and "/lib/python" not in path:
            yield path


def origin_of(source: str) -> tuple[str, int]:
    """Where the program has this source as a string; failing that, a file that it is saved in."""
    import linecache

    for path in program_files():
        text = "".join(linecache.getlines(path))
        for quote in "\"'":
            joined = text.replace(quote + "\\\n", "\n" + quote)  # a backslash after the quotes
            before, found, _ = joined.partition(quote + source + quote)
            if found:
                return os.path.abspath(path), before.count("\n") + 1
    return save(source), 1


def save(source: str) -> str:
    import contextlib
    import hashlib

    cache = os.environ.get("XDG_CACHE_HOME", "")
    cache = cache if os.path.isabs(cache) else os.path.expanduser("~/.cache")
    folder = os.path.join(cache, "warpcheck", "sources")
    content = source.encode(errors="replace")
    path = os.path.join(folder, hashlib.sha256(content).hexdigest()[:16] + ".cu")
    # Without the file, reports give the line and do not quote it. Without a home, ~ stays as it is.
    with contextlib.suppress(OSError):
        if os.path.exists(path):
            os.utime(path)
        elif os.path.isabs(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
            os.chmod(folder, 0o700)
            write_whole(path, content)
            prune(folder)
    return path


def write_whole(path: str, content: bytes) -> None:
    """Neither a full disk nor another run may leave a part of it under that name."""
    import tempfile

    descriptor, partial = tempfile.mkstemp(dir=os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(partial, path)
    except OSError:
        os.remove(partial)
        raise


def prune(folder: str) -> None:
    """Keeps the sources that were used last."""
    files = sorted(os.scandir(folder), key=lambda each: each.stat().st_mtime_ns, reverse=True)
    total = 0
    for number, file in enumerate(files):
        total += file.stat().st_size
        if number >= MAX_SAVED_FILES or total > MAX_SAVED_BYTES:
            os.remove(file)


def with_origin(source: str) -> str:
    path, line = origin_of(source)
    quoted = path.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line {line} "{quoted}"\n{source}'


def with_lines(options: Sequence[str]) -> list[str]:
    has_lines = {"-G", "--device-debug", "-lineinfo", "--generate-line-info"} & set(options)
    return [*options] if has_lines else [*options, "-lineinfo"]


def name_cupy_sources(compiler: Any) -> None:
    """CuPy compiles a temporary file, whose name and lines would mean nothing in a report."""
    name = "_compile_module_with_cache"
    compile_module = getattr(compiler, name, None)
    if not compile_module:
        return

    def compile_named(source: str, options: Sequence[str] = (), *rest: Any, **named: Any) -> Any:
        try:
            return compile_module(with_origin(source), tuple(with_lines(options)), *rest, **named)
        except compiler.CompileException:
            pass  # what we added must not be why it fails
        return compile_module(source, options, *rest, **named)

    setattr(compiler, name, compile_named)


def turn_off_cupy_pool(cupy: Any) -> None:
    """The pool rounds sizes up and reuses memory, which hides overflows and unwritten reads."""
    import atexit

    pools = [cupy.cuda.MemoryPool()]  # dropped at exit, so that it takes nothing back later

    def allocate(size: int) -> Any:
        if cupy.cuda.get_current_stream().is_capturing():  # a graph outlives its temporaries
            return pools[0].malloc(size)
        return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)

    cupy.cuda.set_allocator(allocate)
    atexit.register(lambda: pools.pop().free_all_blocks())
    atexit.register(lambda: cupy.get_default_pinned_memory_pool().free_all_blocks())  # no leak


def give_numba_lines(decorators: Any, name: str = "jit") -> None:
    import functools

    jit = getattr(decorators, name)

    @functools.wraps(jit)
    def jit_with_lines(*arguments: Any, **options: Any) -> Any:
        debug = options.get("debug")
        if debug is None and hasattr(decorators, "config"):
            debug = decorators.config.CUDA_DEBUGINFO_DEFAULT
        if not debug:
            options["lineinfo"] = True
            options["cache"] = False  # its key does not tell kernels with lines from those without
        return jit(*arguments, **options)

    setattr(decorators, name, jit_with_lines)


def let_numba_link_lines(nvvm: Any) -> None:
    """Its modules with lines cannot be linked with NVRTC's unless they state this flag alike."""
    if prepare := getattr(nvvm, "llvm_replace", None):
        flag = ', !"Debug Info Version"'
        nvvm.llvm_replace = lambda ir: prepare(ir).replace(f"i32 2{flag}", f"i32 1{flag}")


def let_numba_drop_lines(dispatcher: Any) -> None:
    compile_kernel = dispatcher.CUDADispatcher.compile

    def compile_somehow(self: Any, signature: Any) -> Any:
        options = self.targetoptions
        try:
            return compile_kernel(self, signature)
        except Exception:  # what we added must not be why it fails
            if not options.get("lineinfo"):
                raise
        options["lineinfo"] = False
        try:
            return compile_kernel(self, signature)
        finally:
            options["lineinfo"] = True

    dispatcher.CUDADispatcher.compile = compile_somehow


def name_pycuda_sources(compiler: Any) -> None:
    import functools

    compile_source = compiler.compile

    @functools.wraps(compile_source)
    def compile_named(
        source: object, nvcc: str = "nvcc", options: Any = None, *rest: Any, **named: Any
    ) -> Any:
        options = with_lines(compiler.DEFAULT_NVCC_FLAGS if options is None else options)
        return compile_source(with_origin(str(source)), nvcc, options, *rest, **named)

    compiler.compile = compile_named


def name_core_sources(core: Any) -> None:
    """Its class is compiled, and so cannot be changed."""
    base: Any = getattr(core, "Program", None)
    if not base:
        return

    class Program(base):  # type: ignore[misc]
        def __init__(self, code: Any, code_type: Any, *rest: Any, **named: Any) -> None:
            is_cuda = isinstance(code, str) and str(code_type).lower() == "c++"
            super().__init__(with_origin(code) if is_cuda else code, code_type, *rest, **named)

    core.Program = Program


def name_nvrtc_sources(nvrtc: Any) -> None:
    create = nvrtc.nvrtcCreateProgram

    def create_named(src: bytes, *rest: Any, **named: Any) -> Any:
        is_plain = isinstance(src, bytes) and not src.startswith(b"#line")
        return create(
            os.fsencode(with_origin(os.fsdecode(src))) if is_plain else src, *rest, **named
        )

    nvrtc.nvrtcCreateProgram = create_named


def use_compiler_from_wheels(extensions: Any) -> None:
    """Without a toolkit, PyTorch does not look for the nvcc that warpcheck[cuda] installs."""
    toolkits = (os.path.join(folder, "nvidia/cu13") for folder in sys.path)
    toolkit = next((each for each in toolkits if os.path.exists(f"{each}/bin/nvcc")), None)
    if toolkit and not extensions.CUDA_HOME:
        extensions.CUDA_HOME = toolkit
        folders = [os.environ.get("LIBRARY_PATH"), os.path.join(os.path.dirname(FOLDER), "link")]
        os.environ["LIBRARY_PATH"] = ":".join(filter(None, folders))


def give_extensions_lines(extensions: Any) -> None:
    """They are built in a folder of their own, so that a plain run need not build them again."""
    import functools
    import inspect

    def wrap(load: Any) -> Any:
        @functools.wraps(load)
        def load_with_lines(*arguments: Any, **options: Any) -> Any:
            call = inspect.signature(load).bind(*arguments, **options)
            given = call.arguments
            given["extra_cuda_cflags"] = with_lines(given.get("extra_cuda_cflags") or ())
            if sources := given.get("cuda_sources"):
                sources = [sources] if isinstance(sources, str) else sources
                given["cuda_sources"] = [with_origin(source) for source in sources]
            return load(*call.args, **call.kwargs)

        return load_with_lines

    use_compiler_from_wheels(extensions)
    root = extensions.get_default_build_root
    extensions.get_default_build_root = lambda: os.path.join(root(), "warpcheck")
    extensions.load, extensions.load_inline = wrap(extensions.load), wrap(extensions.load_inline)


def give_triton_lines(knobs: Any) -> None:
    """Its cache is keyed by the variable, so the variable must go too."""
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)
    knobs.compilation.disable_line_info = False
    if ON_CPU_ENGINE:  # it links its launchers with the driver
        os.environ.setdefault("TRITON_LIBCUDA_PATH", os.path.dirname(FOLDER))


def benchmark_once(testing: Any) -> None:
    """One run checks each of an autotuner's choices, and more would time only the CPU engine."""
    import time

    def do_bench(
        fn: Any,
        warmup: float = 0,
        rep: float = 0,
        grad_to_none: Any = None,
        quantiles: Sequence[float] | None = None,
        return_mode: str = "mean",
        **unused: Any,
    ) -> float | list[float]:
        start = time.perf_counter()
        fn()
        testing.runtime.driver.active.get_device_interface().synchronize()
        milliseconds = 1000 * (time.perf_counter() - start)
        if quantiles is not None and len(quantiles) > 1:
            return [milliseconds] * len(quantiles)
        return [milliseconds] if return_mode == "all" and quantiles is None else milliseconds

    testing.do_bench = do_bench
    testing.do_bench_cudagraph = lambda fn, *rest, **named: do_bench(fn, 0, *rest, **named)


def run_operators_on_host(torch: Any) -> None:
    if not torch.version.cuda:
        return
    import importlib.machinery
    import importlib.util

    spec: Any = importlib.machinery.PathFinder.find_spec("warpcheck_torch", [FOLDER])
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    package.set_up()


def set_up_xla(jaxlib: Any) -> None:
    """XLA's own pool cannot be watched, but it can use CUDA's. An unknown flag would be fatal."""
    import glob
    import mmap

    os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "cuda_async")
    flag, flags = "xla_gpu_generate_line_info", os.environ.get("XLA_FLAGS", "")
    libraries = glob.glob(os.path.join(glob.escape(jaxlib.__path__[0]), "*.so"))
    if not libraries or flag in flags or os.path.isfile(flags):
        return
    with open(max(libraries, key=os.path.getsize), "rb") as library:
        if mmap.mmap(library.fileno(), 0, access=mmap.ACCESS_READ).find(flag.encode()) >= 0:
            os.environ["XLA_FLAGS"] = f"{flags} --{flag}=true".strip()


AFTER_IMPORT: dict[str, Callable[[Any], None]] = {
    "jaxlib": set_up_xla,
    "torch.utils.cpp_extension": give_extensions_lines,
    "triton.knobs": give_triton_lines,
    "cupy": turn_off_cupy_pool,
    "cupy.cuda.compiler": name_cupy_sources,
    "numba.cuda.decorators": give_numba_lines,
    "numba.cuda.cudadrv.nvvm": let_numba_link_lines,
    "numba.cuda.dispatcher": let_numba_drop_lines,
    "numba_cuda_mlir.decorators": lambda module: give_numba_lines(module, "mlir_jit"),
    "pycuda.compiler": name_pycuda_sources,
    "cuda.core": name_core_sources,
    "cuda.bindings.nvrtc": name_nvrtc_sources,
}
if ON_CPU_ENGINE:
    AFTER_IMPORT.update({"torch": run_operators_on_host, "triton.testing": benchmark_once})


class ImportWatcher:
    """Finds nothing itself, but follows the loading of some modules with their adjustment."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in AFTER_IMPORT:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_adjust(module: ModuleType) -> None:
            is_wanted = module.__name__ == name  # a loader may serve other modules too
            execute(module)
            if is_wanted:
                AFTER_IMPORT[name](module)

        loader.exec_module = execute_and_adjust
        return spec


def run_hidden_sitecustomize() -> None:
    """Python imports only the first module of this name."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


sys.meta_path.insert(0, ImportWatcher())
run_hidden_sitecustomize()
