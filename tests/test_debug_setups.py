"""Builds with less debug information, other ways to start gdb, and what may be missing."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pexpect
import pytest
from debugging import FLAGS, TOUR, at, debug, functions_in, line_shown, place, stop_shown, tour
from harness import NVCC, PROGRAMS, ROOT, TIMEOUT, WARPCHECK, build

WARPCHECK_GDB = WARPCHECK.with_name("warpcheck-gdb")


def test_lineinfo_steps_lines_and_says_what_is_missing():
    commands = ["break tour", f"break {place('body')}", "run", "next", "continue", "bt", "delete"]
    session = debug(tour("lines"), *commands, "break half_of", "continue", "bt")
    assert "variables need -G" in session["run"]
    assert line_shown(session["next"]) == at("first")
    assert stop_shown(session.each("continue")[0]) == (at("body"), 0, 0)
    assert functions_in(session["bt"])[:2] == ["half_of", "tour<float>"]
    assert functions_in(session["bt"])[-1] == "main"


def test_without_any_debug_information():
    session = debug(tour("bare"), "break tour", "run", "print threadIdx.x", "bt", "next")
    assert "no line information" in session["run"] and "-G" in session["run"]
    assert session.value("threadIdx.x") == "0"
    assert functions_in(session["bt"])[0] == "tour<float>"
    assert "tour.cu in tour was built without -g" in session["next"]


def test_sources_are_found_by_their_compile_directory_or_substituted(tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(TOUR, tmp_path / "old")
    compilation = [NVCC, *FLAGS["debug"].split(), "-w", TOUR.name, "-o", "../tour"]
    subprocess.run(compilation, cwd=tmp_path / "old", check=True, capture_output=True)
    assert "at: first" in debug(tmp_path / "tour", "break tour", "run")["run"]
    (tmp_path / "old").rename(tmp_path / "new")
    substitution = f"set substitute-path {tmp_path}/old {tmp_path}/new"
    assert "at: first" in debug(tmp_path / "tour", substitution, "break tour", "run")["run"]


def test_kernel_in_a_shared_library_with_separate_compilation():
    source = PROGRAMS / "debug/library.cu"
    flags = f"{FLAGS['debug']} -rdc=true -shared -Xcompiler -fPIC {source.with_name('helper.cu')}"
    library = build(source, flags, "liblibrary.so")
    linking = f"-cudart none -L{library.parent} -llibrary -Xlinker -rpath={library.parent}"
    program = build(source.with_name("library_user.c"), linking)
    session = debug(program, "break scale", "run", "step", "print value", "bt", "finish")
    assert session.value("value") == "20"
    assert functions_in(session["bt"]) == ["plus_one", "scale", "launch_scale", "main"]
    assert "Value returned is $2 = 21" in session["finish"]


def test_code_that_is_loaded_at_run_time():
    arguments = [PROGRAMS / "debug/load_ptx.py", build(TOUR, "-G -ptx")]
    commands = ["set breakpoint pending on", f"break {place('spin')} if threadIdx.x == 2", "run"]
    session = debug(
        os.path.realpath(sys.executable), *commands, "print *keep_going", arguments=arguments
    )
    assert stop_shown(session["run"]) == (at("spin"), 0, 2)
    assert session.value("*keep_going") == "0"


def test_under_a_wrapper_that_preloads_and_without_a_display():
    env = {"LD_PRELOAD": "libm.so.6", "DISPLAY": "", "TERM": "dumb"}
    session = debug(tour(), "break tour", "run", "show environment LD_PRELOAD", env=env)
    assert line_shown(session["run"]) == at("first")
    assert "libm.so.6:" in session["show environment LD_PRELOAD"]
    session = debug(tour(), "set environment LD_PRELOAD=libm.so.6", "break tour", "run")
    assert line_shown(session["run"]) == at("first")


@pytest.mark.parametrize("wrapper", ["env LD_PRELOAD=libm.so.6", "env -i"])
def test_an_exec_wrapper_may_replace_our_settings(wrapper):
    session = debug(tour(), f"set exec-wrapper {wrapper}", "break tour", "run", "info shared libm")
    assert line_shown(session["run"]) == at("first")
    assert "libm.so.6" in session["info shared libm"]


@pytest.mark.parametrize("launcher", ["spin", "spin-thread"])
def test_ctrl_c_at_a_terminal_stops_inside_the_kernel(launcher):
    with pexpect.spawn(
        str(WARPCHECK),
        ["debug", "-nx", "-q", "--args", str(tour()), launcher],
        env=os.environ | {"TERM": "dumb", "DEBUGINFOD_URLS": ""},
        encoding="utf-8",
        timeout=TIMEOUT / 4,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as terminal:

        def type_line(line):
            terminal.sendline(line)
            terminal.expect_exact("(gdb) ")
            return terminal.before

        terminal.expect_exact("(gdb) ")
        type_line("set pagination off")
        type_line("tbreak spin")
        type_line("run")
        terminal.sendline("continue")
        terminal.expect_exact("Continuing.")
        time.sleep(0.5)  # gdb hands the terminal back to the program
        terminal.sendintr()
        terminal.expect_exact("(gdb) ")
        assert "focus" in terminal.before.lower(), terminal.before
        assert functions_in(type_line("bt").replace("\r", ""))[0] == "spin"
        type_line("set var *keep_going = 0")
        assert "exited normally" in type_line("continue")


def refusal(*arguments, path):
    done = subprocess.run(
        [WARPCHECK, "debug", *arguments, "-batch", "true"],
        env={"PATH": str(path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 125, done.stderr
    return done.stderr


def fake_gdb(folder, says):
    gdb = folder / "fake-gdb"
    gdb.write_text(f"#!/bin/sh\necho '{says}'\n")
    gdb.chmod(0o755)
    return gdb


def test_missing_tools_are_named(tmp_path):
    assert "install gdb 13 or newer" in refusal(path=tmp_path)
    without_python = fake_gdb(tmp_path, "Python scripting is not supported in this copy of GDB.")
    assert "cannot run Python" in refusal("--gdb", without_python, path=tmp_path)
    assert "is version 12" in refusal(
        f"--gdb={fake_gdb(tmp_path, 'python-in-gdb 12.1')}", path=tmp_path
    )
    assert "cannot run the assembler" in refusal("--gdb", shutil.which("gdb"), path=tmp_path)
    assert "no check named 'all-of'" in refusal("--checks", "all-of", path=tmp_path)


def test_a_run_without_cuda_says_so():
    assert "no CUDA call was seen" in debug(shutil.which("true"), "run")["run"]
    assert "no CUDA call" not in debug(tour(), "run")["run"]


def test_twins_are_removed_when_gdb_ends(tmp_path):
    session = debug(tour(), f"shell ls {tmp_path}/*", env={"TMPDIR": str(tmp_path)})
    assert ".twin" in session.text
    deadline = time.time() + TIMEOUT
    while list(tmp_path.iterdir()):
        assert time.time() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("example", ["saxpy.cu", "softmax.cu"])
def test_the_manuals_sessions(example):
    manual = (ROOT / "docs/debugging.md").read_text()
    transcript = manual.partition(example)[2].split("\n```\n")[0].split("\n(gdb) ")[1:]
    assert transcript
    commands = [each.splitlines()[0] for each in transcript]
    session = debug(build(ROOT / "examples" / example, "-g -G"), *commands)
    for each, (_, output) in zip(transcript, session.outputs, strict=True):
        output = output.replace(f"{ROOT}/", "").expandtabs()
        assert all(line in output for line in each.splitlines()[1:]), output


def test_a_rebuilt_program_gets_new_twins(tmp_path):
    program = tmp_path / "tour"
    shutil.copy(tour("lines"), program)
    rebuild = f"shell rm {program}; cp {tour()} {program}; touch -d '1 minute' {program}"
    stop = "break tour if threadIdx.x == 1"
    session = debug(program, stop, "run", "kill", rebuild, "run", "print rounds")
    assert session.value("rounds") == "3"
