"""Sets Python's GPU libraries up for checking, as they are imported.

warpcheck puts this folder on PYTHONPATH. Checking needs line information, which also keeps the PTX
in machine code, and one allocation for each array where an allocator cannot be watched.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # every Python process runs this file, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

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
    cupy.cuda.set_allocator(None)


def give_numba_lines(decorators: Any) -> None:
    import functools

    jit = decorators.jit

    @functools.wraps(jit)
    def jit_with_lines(*arguments: Any, **options: Any) -> Any:
        debug = options.get("debug")
        if not (decorators.config.CUDA_DEBUGINFO_DEFAULT if debug is None else debug):
            options["lineinfo"] = True
            options["cache"] = False  # its key does not tell kernels with lines from those without
        return jit(*arguments, **options)

    decorators.jit = jit_with_lines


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

    root = extensions.get_default_build_root
    extensions.get_default_build_root = lambda: os.path.join(root(), "warpcheck")
    extensions.load, extensions.load_inline = wrap(extensions.load), wrap(extensions.load_inline)


def give_triton_lines(knobs: Any) -> None:
    """Its cache is keyed by the variable, so the variable must go too."""
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)
    knobs.compilation.disable_line_info = False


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


AFTER_IMPORT = {
    "jaxlib": set_up_xla,
    "torch.utils.cpp_extension": give_extensions_lines,
    "triton.knobs": give_triton_lines,
    "cupy": turn_off_cupy_pool,
    "cupy.cuda.compiler": name_cupy_sources,
    "numba.cuda.decorators": give_numba_lines,
}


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
            execute(module)
            if module.__name__ == name:  # a loader may serve other modules too
                AFTER_IMPORT[name](module)

        loader.exec_module = execute_and_adjust
        return spec


def run_hidden_sitecustomize() -> None:
    """Python imports only the first module of this name."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


sys.meta_path.insert(0, ImportWatcher())
run_hidden_sitecustomize()
