"""Runs scripted gdb sessions under `warpcheck debug`."""

import os
import re
import subprocess

from harness import PROGRAMS, TIMEOUT, WARPCHECK, build, line_of

TOUR = PROGRAMS / "debug/tour.cu"
FLAGS = {
    "debug": "-arch=sm_80 -g -G",
    "lines": "-arch=sm_80 -lineinfo -Xcompiler -O2 -g",
    "bare": "-arch=sm_80",
}
MARK = "@@ next command"


def at(name, source=TOUR):
    """The number of the line that is marked `// at: NAME`."""
    return line_of(source, f"// at: {name}")


def place(name, source=TOUR):
    return f"{source.name}:{at(name, source)}"


def tour(mode="debug"):
    return build(TOUR, FLAGS[mode])


class Session:
    """What gdb printed for each command; `session["bt"]` is for the last `bt`."""

    def __init__(self, commands, text):
        self.text = text
        self.outputs = list(zip(commands, text.split(MARK + "\n")[1:], strict=True))
        assert "Python Exception" not in text and "internal-error" not in text, text

    def __getitem__(self, command):
        return self.each(command)[-1]

    def each(self, command):
        return [output for typed, output in self.outputs if typed == command]

    def value(self, expression):
        return self.values(expression)[-1]

    def values(self, expression):
        return [
            output.splitlines()[0].split(" = ", 1)[-1]
            for output in self.each(f"print {expression}")
        ]


def debug(program, *commands, arguments=(), options=(), env=None):
    script = [part for each in commands for part in ("-ex", f"echo {MARK}\\n", "-ex", each)]
    done = subprocess.run(
        [WARPCHECK, "debug", *options, "-nx", "-batch", *script, "--args", program, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
        env=os.environ | {"DEBUGINFOD_URLS": ""} | (env or {}),
    )
    return Session(commands, done.stdout)


def line_shown(output):
    return int(re.findall(r"^(\d+)\t", output, re.MULTILINE)[-1])


def focus_shown(output):
    """The block and thread, each as its x if y and z are 0."""
    indices = re.findall(r"[Ff]ocus .*block \(([\d,]+)\), thread \(([\d,]+)\)", output)[-1]
    return tuple(int(each[:-4]) if each.endswith(",0,0") else each for each in indices)


def stop_shown(output):
    return (line_shown(output), *focus_shown(output))


def functions_in(backtrace):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(.+?) \(", backtrace, re.MULTILINE)
