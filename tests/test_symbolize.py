"""warpcheck symbolize, on logs made from a program's real backtraces."""

import http.server
import re
import select
import shutil
import subprocess
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from harness import TIMEOUT, line_of, started
from workflows import FOLDER, warpcheck

SOURCE = FOLDER / "stack.cpp"
WORK = "void demo::work<int>(int*)"
FLAGS = {"pie": [], "fixed": ["-fno-pie", "-no-pie"], "exported": ["-rdynamic"]}


def at(mark):
    return f"at stack.cpp:{line_of(SOURCE, mark)}"


INLINED = f"demo::inlined(int volatile*) {{}}, inlined in {WORK} {at('// the inlining')}"
MAIN = f"main {at('// outermost')}"
STACK = [f"print_stack() {at('// innermost')}", INLINED.format(at("// the inlined call")), MAIN]
CRASH = [INLINED.format(at("// the store")), MAIN]
NAMES = ["print_stack()", WORK, "main"]


@dataclass
class Program:
    path: Path
    offsets: list  # of the three return addresses, from the start of the file's image
    glibc_log: str

    def log(self, form="=========     Host Frame:{path} [{offset:#x}]\n"):
        return "".join(
            form.format(path=self.path, base=self.path.name, offset=o, before=o - 1, name=name)
            for o, name in zip(self.offsets, NAMES, strict=True)
        )


def compile_stack(path, *flags):
    path.parent.mkdir(exist_ok=True)
    subprocess.run(
        ["g++", "-O1", "-g", "-fno-toplevel-reorder", *flags, SOURCE, "-o", path], check=True
    )
    done = subprocess.run([path], capture_output=True, text=True, check=True)
    offsets = [int(line.split()[-1], 16) for line in done.stdout.splitlines()[:3]]
    return Program(path, offsets, done.stderr)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbolize")
    return {name: compile_stack(folder / name / "app", *flags) for name, flags in FLAGS.items()}


def symbolize(log, *options, **more):
    """Returns what was added to the lines, and the complaints. Nothing else may have changed."""
    done = warpcheck(
        "symbolize", *options, input=log.encode("latin-1"), text=False, **({"cwd": FOLDER} | more)
    )
    output = done.stdout.decode("latin-1")
    assert (done.returncode, re.sub(r" => [^\r\n]*", "", output)) == (0, log)
    return re.findall(r" => ([^\r\n]*)", output), done.stderr.decode().splitlines()


SECOND_LINE = " [{offset:#x}]\n=========                in {path}\n"
FORMS = {
    "module": "=========     Host Frame:{path} [{offset:#x}]\n",
    "basename": "=========     Host Frame:{base} [{offset:#x}]\n",
    "two lines": "=========     Host Frame:" + SECOND_LINE,
    "two lines, named": "=========     Host Frame:{name}" + SECOND_LINE,
    "two lines, file first": "=========     Host Frame:/a/stack.cpp:1:{name}" + SECOND_LINE,
    "two lines, file last": "=========     Host Frame:{name} in a/stack.cpp:1" + SECOND_LINE,
    "newest": "=========         Host Frame: {name} in stack.cpp:1 [{before:#x}] in {base}\n",
    "newest, no name": "=========         Host Frame:  [{before:#x}] in {base}\n",
}


@pytest.mark.parametrize("kind", ["pie", "fixed"])
@pytest.mark.parametrize("form", FORMS)
def test_every_generation_of_sanitizer_frames(programs, kind, form):
    program = programs[kind]
    assert symbolize(program.log(FORMS[form]), "--search-path", program.path.parent) == (STACK, [])


DISGUISES = {
    "crlf": lambda line: line + "\r\n",
    "cr": lambda line: line + "\r",
    "colour": lambda line: "\033[1;31m" + line.replace("[0x", "\033[0m[0x") + "\033[0m\n",
    "timestamp": lambda line: f"2026-01-02T03:04:05.{len(line)}Z {line}\n",
    "mpirun": lambda line: f"[1,0]<stderr>:{line}\n",
    "srun": lambda line: f" 3: {line}\n",
    "program output": lambda line: f"cells[0x10] = \xff\0 50% {line}\n\nstep 2\n",
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_frames_are_found_whatever_surrounds_them(programs, disguise):
    program = programs["pie"]
    glibc = "".join(program.glibc_log.splitlines(keepends=True)[:3])
    log = program.log() + glibc + program.log(FORMS["two lines"])
    assert symbolize("".join(map(DISGUISES[disguise], log.splitlines()))) == (STACK * 3, [])


def test_interleaved_ranks_keep_their_own_modules(programs):
    logs = (programs[kind].log(FORMS["two lines"]).splitlines(True) for kind in ["pie", "fixed"])
    pairs = list(zip(*logs, strict=True))
    tagged = "".join(f"0: {first}1: {second}" for first, second in pairs)
    assert symbolize(tagged) == ([frame for frame in STACK for _ in range(2)], [])
    assert symbolize("".join(first + second for first, second in pairs))[0] == []


@pytest.mark.parametrize("kind", FLAGS)
@pytest.mark.parametrize("gap", ["", " "])
def test_glibc_backtraces(programs, kind, gap):
    added, complaints = symbolize(programs[kind].glibc_log.replace(")[", f"){gap}["))
    assert added[:3] == STACK
    assert not any("differs" in line for line in complaints)


def test_faulting_frame_is_no_return_address(programs):
    log = subprocess.run([programs["pie"].path, "crash"], capture_output=True, text=True).stderr
    assert "\n".join(CRASH) in "\n".join(symbolize(log)[0])


def strip(program, path, *flags):
    subprocess.run(["strip", *flags, program.path, "-o", path], check=True)
    return path


@pytest.mark.parametrize(
    ("kind", "stripping", "randomises"),
    [("pie", "-s", "on"), ("fixed", "-s", "on"), ("pie", "-g", "off")],
)
def test_gdb_backtraces(programs, tmp_path, kind, stripping, randomises):
    shipped = strip(programs[kind], tmp_path / "app", stripping)
    commands = [f"set disable-randomization {randomises}", "run crash", "backtrace 2"]
    log = subprocess.run(
        ["gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), shipped],
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    ).stdout
    assert symbolize(log, "--exe", programs[kind].path) == (CRASH, [])
    assert symbolize(f"Reading symbols from {programs[kind].path}...\n{log}") == (CRASH, [])
    assert "give it with --exe" in symbolize(log)[1][0]


def test_nearest_export_is_marked(programs):
    log = (
        "#0  0x00007ffff5a1c2e3 in cuVDPAUCtxCreate () from /absent/libcuda.so.1\n"
        "#1  0x00007ffff5b7a111 in cuEGLApiInit ()\n   from /absent/libcuda.so.1\n"
        "#2  0x00007ffff5c7a222 in cuLaunchKernel () from /absent/libcuda.so.1\n"
        "=========     Host Frame:/absent/libcuda.so.1 (cuMemFree_v2 + 0x1b4332) [0x1c195c]\n"
        "=========     Host Frame:/absent/libcuda.so.1 (cuLaunchKernel + 0x34e) [0x2d725e]\n"
    )
    added, complaints = symbolize(log)
    names = ["cuVDPAUCtxCreate", "cuEGLApiInit", "cuMemFree_v2"]
    assert added == [f"unreliable name: {name} is only the nearest export" for name in names]
    assert len(complaints) == 1

    program = programs["exported"]
    table = subprocess.check_output(["nm", "-Dn", "--defined-only", program.path], text=True)
    exports = [(int(row.split()[0], 16), row.split()[2]) for row in table.splitlines()]
    offset = program.offsets[0]
    start, name = max(export for export in exports if export[0] < offset)
    log = f"Host Frame:{program.path} ({name} + {offset - start:#x}) [{offset:#x}]\n"
    assert symbolize(log)[0] == [f"{STACK[0]}; unreliable name: {name} is only the nearest export"]
    log = f"#1  {0x7F0000000000 + offset:#x} in main () from {program.path}\n"
    assert "main cannot hold the address" in symbolize(log)[0][0]


def test_mangled_names_are_read_even_without_the_binary():
    log = (
        "=========     at 0x000000e8 in /src/a.cu:13:_Z5scalePfi\n"
        "=========         Device Frame: _Z4stepv+0x30\n"
        "=========     Host Frame:/absent/libsolver.so (_ZN6Solver3runEv + 0x4c) [0x13e84c]"
    )
    assert symbolize(log)[0] == ["scale(float*, int)", "step()", "Solver::run()"]


def test_missing_stripped_and_different_binaries_are_said_once(programs, tmp_path):
    program = programs["pie"]
    other = compile_stack(tmp_path / "new/app", "-DREBUILT").path
    for log, options, words in [
        (program.log().replace(str(program.path), "/absent/app"), [], "cannot find /absent/app"),
        (program.log(), ["--exe", strip(program, tmp_path / "app")], "is stripped"),
        (program.log(), ["--exe", other], "differs from the binary that wrote the log"),
        (program.glibc_log.split("/lib")[0], ["--exe", other], "differs"),
        (f"Host Frame: solve() [{program.offsets[2]:#x}] in {program.path}\n", [], "differs"),
    ]:
        added, (complaint,) = symbolize(log * 2, *options)
        assert added == []
        assert words in complaint
    assert symbolize(program.log(), "--exe", other, "--force")[0] not in ([], STACK)
    added, (complaint,) = symbolize(program.log(), "--exe", strip(program, tmp_path / "app", "-g"))
    assert (added, complaint[-16:]) == (NAMES, "build it with -g")


def test_separate_debug_files(programs, tmp_path):
    program, folder = programs["pie"], tmp_path / "debug files"
    folder.mkdir()
    debug = strip(program, folder / "app.debug", "--only-keep-debug")
    shipped = strip(program, tmp_path / "app")
    subprocess.run(["objcopy", f"--add-gnu-debuglink={debug}", shipped], check=True)
    assert symbolize(program.log(), "--exe", shipped, "--search-path", folder) == (STACK, [])
    assert symbolize(program.log(), "--exe", debug) == (STACK, [])


def test_debuginfod(programs, tmp_path):
    program = programs["pie"]
    notes = subprocess.check_output(["readelf", "-n", program.path], text=True)
    served = tmp_path / "buildid" / re.search(r"Build ID: (\w+)", notes)[1]
    served.mkdir(parents=True)
    shutil.copy(program.path, served / "debuginfo")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        result = symbolize(program.log(), "--exe", strip(program, tmp_path / "app"), env=settings)
        server.shutdown()
    assert result == (STACK, [])


def test_path_with_blanks_and_split_dwarf(tmp_path):
    program = compile_stack(tmp_path / "my build/the app", "-gsplit-dwarf")
    log = program.log() + program.log(FORMS["two lines"]) + program.glibc_log
    assert symbolize(log)[0][:9] == STACK * 3


def test_known_error_is_explained_once():
    line = 'Program hit cudaErrorCudartUnloading (error 4) due to "driver shutting down"\n'
    (explanation,) = symbolize(line * 2)[0]
    assert "destructor" in explanation


def test_second_pass_changes_nothing(programs):
    once = warpcheck("symbolize", input=programs["pie"].log(FORMS["two lines, named"])).stdout
    assert warpcheck("symbolize", input=once).stdout == once


def test_output_does_not_wait_for_the_end_of_the_input(programs):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "cwd": FOLDER}
    with started("symbolize", **pipes) as run:
        run.stdin.write(programs["pie"].log().encode() + b"(gdb) ")
        shown = b""
        while not shown.endswith(f"{MAIN}\n(gdb) ".encode()):
            assert select.select([run.stdout], [], [], TIMEOUT)[0], shown
            shown += run.stdout.read(4096)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["/absent.log"], "cannot read /absent.log"),
        (["--exe", SOURCE], "is not an ELF file"),
        (["--search-path", "/absent"], "cannot search /absent"),
        ([], "UTF-16"),
    ],
)
def test_bad_input_is_refused(arguments, words):
    done = warpcheck("symbolize", *arguments, input="log".encode("utf-16"), text=False)
    assert done.returncode == 125
    assert words in done.stderr.decode()
