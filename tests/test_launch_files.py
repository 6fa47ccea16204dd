"""--save-launch, warpcheck replay and warpcheck debug FILE."""

import random
import shutil
import stat
import subprocess

import pytest
from debugging import at, debug, line_shown, stop_shown
from harness import PROGRAMS, QUICK_MODES, TIMEOUT, WARPCHECK, build, check
from launch_files import FIRST_VERSION, fields_of, with_fields
from stacked import on_gpu

SOURCE = PROGRAMS / "debug/saved.cu"


def program():
    return build(SOURCE, QUICK_MODES["debug"])


def essence(run):
    """What each error says, and where in device code."""
    return [
        (
            each["kind"],
            each["message"],
            [
                site["stack"][0]["line"]
                for site in each["sites"]
                if site["role"] not in ("launch", "allocation")
            ],
        )
        for each in run.findings
        if each["severity"] == "error" and each["kind"] != "api-error"
    ]


def replay(*arguments, **options):
    command = [WARPCHECK, "replay", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT, **options
    )


def replayed(path):
    return check(path, command="replay")


@pytest.mark.parametrize("case", ["late", "unwritten", "race", "assert", "heap"])
def test_replay_finds_what_the_run_found(case, tmp_path):
    run = check("--save-launch", tmp_path / "new", program(), case)
    (saved,) = (tmp_path / "new").iterdir()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert b"code and data" in saved.read_bytes()[:100] and saved.stat().st_size < 100_000
    assert str(saved) in run.stderr
    again = replayed(saved)
    assert again.status == 1
    assert essence(again) == essence(run) != []


@pytest.mark.parametrize(
    "case, deep", [("late", "none"), ("race", "auto"), ("unwritten", "auto"), ("assert", "auto")]
)
def test_launch_saved_on_a_gpu(case, deep, tmp_path):
    run = on_gpu("--deep", deep, "--save-launch", tmp_path, program(), case)
    # The engine underneath, which stands for the GPU, sees the assertion fail too.
    (saved,) = (each for each in tmp_path.iterdir() if str(each) in str(run.report))
    again = replayed(saved)
    assert essence(again) == essence(run) != []
    assert "may differ" not in again.stderr
    if case == "late":
        session = debug(saved, "run", "print index", "print indices[0]")
        assert (session.value("index"), session.value("indices[0]")) == ("24", "30")


def test_correct_launches_are_not_saved(tmp_path):
    assert check("--save-launch", tmp_path, "--checks", "memory", program(), "race").status == 0
    assert not list(tmp_path.iterdir())


def test_launch_that_cannot_be_saved_is_named(tmp_path):
    run = check("--save-launch", tmp_path, program(), "texture")
    assert "was not saved: it uses textures" in run.stderr
    assert not list(tmp_path.iterdir())


def test_file_is_written_whole_or_not_at_all(tmp_path):
    script = 'trap "" XFSZ; ulimit -f 2; exec "$@"'
    run = check("--save-launch", tmp_path, "sh", "-c", script, "sh", program(), "late")
    assert not list(tmp_path.iterdir())
    assert run.status == 125, run.stderr


def test_debugging_needs_neither_program_nor_source(tmp_path):
    source = tmp_path / "my project" / SOURCE.name
    source.parent.mkdir()
    shutil.copy(SOURCE, source)
    copy = shutil.copy(build(source, QUICK_MODES["debug"]), source.parent)
    check("--save-launch", tmp_path / "it's here", copy, "late")
    shutil.rmtree(source.parent)
    (saved,) = (tmp_path / "it's here").iterdir()
    commands = ["break advance", "run", "continue", "print index", "print step", "print table[0]"]
    session = debug(saved, *commands, "print table[-5000]")
    assert line_shown(session["run"]) == at("look up", SOURCE) - 2
    assert stop_shown(session["continue"]) == (at("look up", SOURCE), 0, 0)
    assert "table[index]; // at: look up" in session["continue"]
    assert [session.value(each) for each in ("index", "step", "table[0]")] == ["24", "3", "0"]
    assert "Cannot access memory" in session["print table[-5000]"]


def test_file_of_the_first_version():
    run = replayed(FIRST_VERSION)
    assert [(kind, lines[0]) for kind, _, lines in essence(run)] == [
        ("out-of-bounds", 5),
        ("uninit", 5),
    ]


DAMAGE = {
    "is not a saved launch": lambda data: b"",
    "has been cut short": lambda data: data[:-20],
    "have been altered": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "has been added": lambda data: data + b"\n",
    "line ends have been changed": lambda data: data.replace(b"\n", b"\r\n"),
    "version 2, and this warpcheck reads up to version 1": lambda data: data.replace(b"1", b"2", 1),
    "not those of a launch": lambda data: with_fields(FIRST_VERSION, b"\xff" * 50),
}


@pytest.mark.parametrize("complaint", DAMAGE)
@pytest.mark.parametrize("command", ["replay", "debug"])
def test_damaged_file(command, complaint, tmp_path):
    path = tmp_path / "bad.launch"
    path.write_bytes(DAMAGE[complaint](FIRST_VERSION.read_bytes()))
    done = subprocess.run([WARPCHECK, command, path], capture_output=True, text=True, input="")
    assert (done.returncode, complaint in done.stderr) == (125, True), done.stderr


def test_altered_fields_cannot_crash_a_replay(tmp_path):
    """The fuzzer covers the reader; this covers what is built from a file that it accepts."""
    fields, chance, path = fields_of(FIRST_VERSION), random.Random(1), tmp_path / "a.launch"
    code = range(fields.index(b".version"), fields.rindex(b"}"))
    places = [n for n in range(len(fields)) if n not in code and (n < code.start or fields[n])]
    for _ in range(60):
        changed = bytearray(fields)
        changed[chance.choice(places)] = chance.randrange(256)
        path.write_bytes(with_fields(FIRST_VERSION, bytes(changed)))
        done = replay(path)
        assert done.returncode in (0, 1, 125) and "by signal" not in done.stderr, done.stderr
