"""The files that warpcheck makes for itself are private and bounded, and nothing needs root."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import LIBRARIES, ROOT, TIMEOUT, WARPCHECK, build

NOBODY = 65534
SAVE = """
import runpy, sys
save = runpy.run_path(sys.argv[1], run_name="sitecustomize")["save"]
for source in sys.argv[2:]:
    print(save(source))
"""


def start_saving(home, *sources, **options):
    command = [sys.executable, "-B", "-c", SAVE, LIBRARIES / "python/sitecustomize.py", *sources]
    settings = {"HOME": str(home), "XDG_CACHE_HOME": "relative"}
    return subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True, **options)


def saved_paths(process):
    paths = [Path(line) for line in process.communicate(timeout=TIMEOUT)[0].splitlines()]
    assert process.returncode == 0
    return paths


def test_saved_sources_are_private_and_whole_under_concurrent_runs(tmp_path):
    sources = [f"// {number}\n" * 1000 for number in range(20)]
    for process in [start_saving(tmp_path, *sources, umask=0) for _ in range(4)]:
        paths = saved_paths(process)
        assert [path.read_text() for path in paths] == sources
    folder = tmp_path / ".cache/warpcheck/sources"
    assert set(folder.iterdir()) == set(paths)
    assert {path.stat().st_mode & 0o77 for path in [folder, *paths]} == {0}


@pytest.mark.parametrize(("count", "size", "kept"), [(2100, 0, 2000), (9, 16 << 20, 5)])
def test_saved_sources_are_bounded(tmp_path, count, size, kept):
    (used,) = saved_paths(start_saving(tmp_path, "used again"))
    os.utime(used, (0, 0))
    for number in range(count):
        with open(used.parent / f"{number}.cu", "w") as old:
            old.truncate(size)
        os.utime(old.name, (number, number))
    assert all(path.exists() for path in saved_paths(start_saving(tmp_path, "used again", "new")))
    assert len(os.listdir(used.parent)) == kept


def test_source_that_cannot_be_saved_leaves_nothing(tmp_path):
    limit = (resource.RLIMIT_FSIZE, (4, 4))
    full = start_saving(tmp_path, "too long", preexec_fn=lambda: resource.setrlimit(*limit))
    assert os.listdir(saved_paths(full)[0].parent) == []
    assert not saved_paths(start_saving("/dev/null", "homeless"))[0].exists()


@pytest.fixture(scope="module")
def place():
    """A copy of the product and a program, in a folder that any user can write to."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(WARPCHECK.parent, f"{folder}/bin", symlinks=True)
        shutil.copytree(LIBRARIES, f"{folder}/lib/warpcheck", symlinks=True)
        shutil.copy(build(ROOT / "examples/saxpy.cu", "-g -G"), folder)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        os.chmod(folder, 0o777)
        yield Path(folder).resolve()


def as_ordinary_user(place, *arguments, env=None, **options):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    settings = {"PATH": os.environ["PATH"], "HOME": "/absent", "WARPCHECK_DRIVER": "/absent"}
    return subprocess.run(
        [place / "bin/warpcheck", *arguments],
        cwd=place,
        env=settings | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
        **user | options,
    )


def debug(place, *commands, options=(), **more):
    script = [word for command in commands for word in ("-ex", command)]
    return as_ordinary_user(
        place, "debug", *options, "-nx", "-batch", *script, "saxpy", **more
    ).stdout


def test_report_goes_to_a_writable_file_in_a_closed_folder(place):
    saved = place / "closed/run.json"
    saved.parent.mkdir()
    saved.write_text("an earlier and longer file " * 1000)
    saved.chmod(0o666)
    saved.parent.chmod(0o555)
    assert as_ordinary_user(place, "--json", saved, "./saxpy").returncode == 1
    assert len(json.loads(saved.read_text())["findings"]) == 1


def test_debugger_with_an_odd_temporary_folder(place):
    odd = place / '-a "b\\ c'
    odd.mkdir()
    odd.chmod(0o777)
    (place / "-link").symlink_to(odd)
    commands = ["break saxpy", "cd /", "run", "print n", f"shell ls -l {place}/-link/", "delete"]
    files = ["--sarif", "debug.sarif", "--log-file", "debug.log"]
    shown = debug(place, *commands, "c", "c", options=files, env={"TMPDIR": "-link//"}, umask=0)
    assert ("$1 = 1000" in shown, "\ndrwx------" in shown) == (True, True), shown
    assert all("out-of-bounds" in (place / name).read_text() for name in files[1::2])


def test_debugger_names_a_full_disk(place):
    limit = (resource.RLIMIT_FSIZE, (1000, 1000))
    shown = debug(place, "run", env={"TMPDIR": ""}, preexec_fn=lambda: resource.setrlimit(*limit))
    assert shown.startswith("warpcheck: cannot write in /tmp: File too large; set TMPDIR")
