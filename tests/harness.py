"""Builds CUDA programs, runs warpcheck on them, and judges the findings by the source's marks."""

import fcntl
import functools
import hashlib
import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
WARPCHECK = Path(os.environ.get("WARPCHECK", ROOT / "build/bin/warpcheck"))
NVCC = os.environ.get("NVCC", "nvcc")
LIBRARIES = WARPCHECK.parent.parent / "lib/warpcheck"
BUILT = ROOT / "build/programs"
MODES = {"optimised": "-arch=sm_80 -lineinfo -g", "debug": "-arch=sm_80 -g -G"}
# For programs that run on both engines. They read only PTX, and assembling it takes up to half of
# a -G build's time.
QUICK_MODES = {
    name: flags.replace("sm_80", "compute_80") + " -cudart shared -nodlink"
    for name, flags in MODES.items()
}
# nvcc includes <cmath> in every file, and a sixth of its time goes to the special functions there.
QUICK_AND_QUIET = ["-D_GLIBCXX_BITS_SPECFUN_H", "-w"]
TIMEOUT = 120
# ./dev sanitize sets this, since the runtime must be the first library in a process.
PRELOAD = {"LD_PRELOAD": path} if (path := os.environ.get("SANITIZER_RUNTIME")) else {}
SHARING = {"WARPCHECK_ALWAYS_SHARE": "1"}
HAS_GPU = any(Path("/dev").glob("nvidia[0-9]*"))
if HAS_GPU:
    # Without a driver the CPU engine is chosen, which is what all but test_gpu.py are about.
    os.environ["WARPCHECK_DRIVER"] = "/nonexistent"


@functools.cache
def nvcc_version():
    return subprocess.run([NVCC, "--version"], capture_output=True, check=True).stdout


def write_once(text, name):
    """Returns a file with this text, which test processes share."""
    path = BUILT / hashlib.sha256(text.encode()).hexdigest()[:16] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(text)
        os.replace(file.name, path)
    return path


def build(source, flags=MODES["optimised"], name=None):
    """Returns nvcc's output for the source, made once and shared between test processes."""
    inputs = [source, *sorted(source.parent.glob("*.cuh")), *source.parent.glob("fakes.cu")]
    key = hashlib.sha256(
        repr(([path.read_bytes() for path in inputs], source, flags, nvcc_version())).encode()
    )
    output = BUILT / key.hexdigest()[:16] / (name or source.stem)
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            partial = output.with_name("partial")
            subprocess.run(
                [NVCC, str(source), *flags.split(), *QUICK_AND_QUIET, "-o", str(partial)],
                check=True,
            )
            partial.rename(output)
    return output


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def kinds(self):
        return sorted({finding["kind"] for finding in self.findings})


def check(*arguments, env=None, command="run", timeout=TIMEOUT, **options):
    """Runs warpcheck with these options, program and arguments."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "report.json"
        done = subprocess.run(
            [WARPCHECK, command, "--json", saved, *arguments],
            capture_output=True,
            errors="replace",
            timeout=timeout,
            env=os.environ | PRELOAD | (env or {}),
            **options,
        )
        return Run(done.returncode, done.stdout, done.stderr, json.loads(saved.read_text()))


@contextmanager
def started(*arguments, **options):
    """Runs warpcheck in the background, interruptible even if the tests' own shell is not."""
    with subprocess.Popen(
        [WARPCHECK, *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def line_of(source, text):
    (number,) = (n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line)
    return number


def lines_named(finding, source):
    """The innermost line of each of the finding's sites, if that is in the source."""
    frames = (site["stack"][0] for site in finding["sites"])
    return {frame["line"] for frame in frames if frame["file"] == str(source)}


def assert_matches_marks(run, source, numbered_lines):
    """`// expect: KIND` marks a line that must be named, and `(warning)` may follow it.

    `// also: KIND` allows a knock-on.
    """
    expected, allowed, is_error = set(), set(), False
    for number, line in numbered_lines:
        expected |= {(kind, number) for kind in re.findall(r"expect: ([\w-]+)", line)}
        is_error |= bool(re.search(r"expect: (?!leak|nan|.*\(warning\))", line))
        allowed |= set(re.findall(r"also: ([\w-]+)", line))
    named = set()
    for finding in run.findings:
        places = {(finding["kind"], line) for line in lines_named(finding, source)}
        assert places & expected or finding["kind"] in allowed, f"false alarm:\n{run.stderr}"
        named |= places
    assert expected <= named, f"missed {sorted(expected - named)}:\n{run.stderr}"
    assert not run.report["refusals"], run.stderr
    assert any(each["severity"] == "error" for each in run.findings) == is_error, run.stderr
    assert (run.status != 0) == (is_error or run.stdout.endswith("wrong\n")), run.stderr


def assert_clean(run):
    assert run.findings == [], run.stderr
    assert (run.status, run.stdout.splitlines()[-1:]) == (0, ["ok"]), run.stdout + run.stderr
