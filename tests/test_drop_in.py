"""warpcheck in place of compute-sanitizer."""

import re
from xml.etree import ElementTree

import pytest
from harness import LIBRARIES, line_of
from workflows import EVERYTHING, FAULTS, faults, warpcheck

OVERRUN = "Invalid __global__ write of size 4 bytes"
API_ERROR = (
    'Program hit cudaErrorInvalidDevice (error 101) due to "invalid device ordinal" '
    "on CUDA API call to cudaSetDevice."
)


def sanitizer(*arguments, **options):
    return warpcheck(*arguments, program=LIBRARIES / "bin/compute-sanitizer", **options)


def headlines(output):
    """The lines that CTest counts as defects."""
    return re.findall(r"^========= ([A-Z][a-z].*)", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("tool", "starts", "summary"),
    [
        ("memcheck", [OVERRUN, API_ERROR], "ERROR SUMMARY: 2 errors"),
        (
            "racecheck",
            ["Error: Race reported between "],
            "RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)",
        ),
        (
            "initcheck",
            ["Uninitialized __global__ memory read of size 4 bytes"],
            "ERROR SUMMARY: 1 error",
        ),
        ("synccheck", ["Barrier error detected. Invalid arguments."], "ERROR SUMMARY: 1 error"),
    ],
)
def test_each_tool_reports_its_own_faults(tool, starts, summary):
    done = warpcheck("--jobs", "1", f"--tool={tool}", faults(), *EVERYTHING)
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert (lines[0], lines[-1]) == ("========= COMPUTE-SANITIZER", f"========= {summary}")
    for headline, start in zip(headlines(done.stdout), starts, strict=True):
        assert headline.startswith(start)


def test_tool_after_the_program_is_the_programs_own():
    assert warpcheck(faults(), "--tool", "memcheck").stdout == "done\n"


def test_cuda_memcheck_and_its_older_options():
    options = ["--force-blocking-launches", "yes", "--filter", "kns=fill"]
    done = warpcheck(*options, faults(), "overrun", program=LIBRARIES / "bin/cuda-memcheck")
    assert done.stdout.startswith("========= CUDA-MEMCHECK\n")
    assert "note: --force-blocking-launches has no effect" in done.stdout
    assert (done.returncode, headlines(done.stdout)) == (0, [])


@pytest.mark.parametrize(
    ("options", "arguments", "status"),
    [
        ([], ["overrun"], 0),
        (["--error-exitcode", "7"], ["overrun"], 7),
        (["--error-exit=7"], ["fill"], 0),
        (["--error-exitcode", "7"], ["overrun", "3"], 3),
        (["--error-exitcode", "7"], ["leak"], 0),
        (["--error-exitcode", "7", "--leak-check", "full"], ["leak"], 7),
        (["--error-exitcode", "7", "--report-api-errors", "no"], ["api"], 0),
        ([], ["abort"], 6),
        (["--require-checked", "fill"], [], 125),
        (["--frobnicate"], [], 255),
        (["--tool", "speedcheck"], [], 255),
        (["--xml"], [], 255),
        (["--log-file", "%q{NO_SUCH_VARIABLE}"], [], 255),
    ],
)
def test_exit_status(options, arguments, status):
    assert sanitizer(*options, faults(), *arguments).returncode == status


def test_program_that_cannot_be_checked_never_has_zero_errors():
    idle, absent = sanitizer("true"), sanitizer("/absent")
    assert (idle.returncode, absent.returncode) == (255, 1)
    assert "terminated before first instrumented API call" in idle.stdout
    assert "0 errors" not in idle.stdout + absent.stdout
    assert sanitizer("--require-cuda-init", "no", "true").returncode == 0


def test_leaks_are_summed():
    output = sanitizer("--leak-check", "full", faults(), "leak").stdout
    assert re.search(r"========= Leaked \d+ bytes at 0x", output)
    assert "========= LEAK SUMMARY: 60 bytes leaked in 3 allocations\n" in output


def test_options_that_shape_the_text():
    def printed(*options):
        return sanitizer(*options, faults(), "overrun", "api").stdout

    place = f"in faults.cu:{line_of(FAULTS, '// the overrun')}\n"
    assert (
        f"at store(int*, int) {place}=========     by thread (64,0,0) in block (0,0,0)" in printed()
    )
    assert f"at store {place}" in printed("--demangle", "simple")
    assert f"at _Z5storePii {place}" in printed("--demangle", "no")
    assert str(FAULTS) in printed("--strip-paths", "no")
    assert "thread (65,1,1)" in printed("--language", "fortran")
    assert printed("--prefix", ">>", "-q").startswith(f"done\n>> {OVERRUN}\n")
    for choice, sides in {
        "yes": {"Host", "Device"},
        "host": {"Host"},
        "device": {"Device"},
        "no": set(),
    }.items():
        assert set(re.findall(r"(\w+) Frame:", printed("--show-backtrace", choice))) == sides
    limited = printed("--print-limit", "1")
    assert headlines(limited) == [OVERRUN]
    assert "SUMMARY: 2 errors\n========= ERROR SUMMARY: 1 error was not printed" in limited


def test_its_frames_can_be_symbolized():
    log = sanitizer("--strip-paths", "no", faults(), "api").stdout
    assert (
        f"faults.cu:{line_of(FAULTS, '// the failing call')}"
        in warpcheck("symbolize", input=log).stdout.split(" => ")[1]
    )


def test_log_file_save_and_read(tmp_path):
    options = ["--log-file", "%q{JOB}.%p.%%.log", "--save", "%q{JOB}.saved"]
    done = sanitizer(*options, faults(), "overrun", "api", env={"JOB": "a"}, cwd=tmp_path)
    (log,) = tmp_path.glob("a.[0-9]*.%.log")
    assert (done.stdout, headlines(log.read_text())) == ("done\n", [OVERRUN, API_ERROR])
    assert sanitizer("--read", tmp_path / "a.saved").stdout == log.read_text()


def test_target_processes():
    script = ["sh", "-c", f"{faults()} overrun; true"]
    assert headlines(sanitizer(*script).stdout) == [OVERRUN]
    alone = sanitizer("--target-processes", "application-only", *script)
    assert (alone.returncode, OVERRUN in alone.stdout) == (255, False)
    assert OVERRUN in sanitizer("--target-processes=application-only", faults(), "overrun").stdout
    assert OVERRUN in sanitizer("--target-processes-filter", "x,regex:^fau", *script).stdout
    broken = sanitizer("--target-processes-filter", "regex:fau(", *script)
    assert (broken.returncode, "'fau(' is not a POSIX" in broken.stderr) == (255, True)


def test_xml_serves_as_suppressions(tmp_path):
    saved, options = tmp_path / "run.xml", ["--checks", "all", "--error-exitcode", "1"]
    assert sanitizer(*options, "--xml", "--save", saved, faults(), *EVERYTHING).returncode == 1
    records = {record.findtext("kind"): record for record in ElementTree.parse(saved).getroot()}
    assert set(records) == {"Initcheck", "Precise", "Analysis", "Synccheck", "Api", "Leak"}
    assert records["Precise"].findtext("what/text") == f"{OVERRUN} is out of bounds"
    assert records["Precise"].findtext("where/line") == str(line_of(FAULTS, "// the overrun"))
    assert records["Api"].findtext("what/result") == "101"
    again = sanitizer(*options, "--suppressions", saved, faults(), *EVERYTHING[:-1])
    assert (again.returncode, headlines(again.stdout)) == (0, [])


def api_record(api="cudaSetDevice", caller="comm.*"):
    return f"""<kind>Api</kind><what><api>{api}</api><result>101</result></what><hostStack>
        <frame><module>.*/libcuda.so.*</module></frame><frame><func>libcudart_static_.*</func></frame>
        <frame><func>{api}</func></frame><frame><func>{caller}</func></frame></hostStack>"""


def race_record(function):
    return f"""<kind>Analysis</kind><!-- benign --><what><text>Race condition</text>
        <source><direction>Write</direction><where><func>{function}</func></where></source>
        <destination><direction>Read</direction></destination></what>"""


@pytest.mark.parametrize(
    ("record", "hidden"),
    [
        (api_record(), 1),
        (api_record(api="cudaFree"), 0),
        (api_record(caller="elsewhere"), 0),
        (race_record("(?:rev|inv)erse\\d*"), 1),
        (race_record("rev"), 0),
        (race_record("[\\w]+?erse|other"), 1),
        (race_record("r" + "+" * 60), 0),
        (race_record("(||){60}*x"), 0),
        (race_record("((.*)*){40}x"), 0),
        (
            "<kind>Initcheck</kind><what><size>4</size></what><where><func>increment</func></where>",
            1,
        ),
        ("<kind>Initcheck</kind><what><size>2</size></what>", 0),
        ("<kind>InitcheckApiError</kind><what><accessSize>16</accessSize></what>", 0),
    ],
)
def test_xml_suppressions_as_people_write_them(tmp_path, record, hidden):
    rules = tmp_path / "rules.xml"
    rules.write_text(f"<ComputeSanitizerOutput><record>{record}</record></ComputeSanitizerOutput>")
    done = sanitizer("--checks", "all", "--suppressions", rules, faults(), "uninit", "race", "api")
    assert len(headlines(done.stdout)) == 3 - hidden


def test_options_of_later_sanitizers_are_accepted():
    options = """--report-api-errors extended --nvtx-include a --nvtx-exclude b
        --dump-kernel-launches --report-device-side-allocation-failure yes
        --racecheck-fence-proxy-async yes --racecheck-filter-cluster-id 0
        --initcheck-track-filtered-global-memory no --unused-shared-memory-report-limit 1"""
    done = warpcheck("--tool", "memcheck", *options.split(), faults(), "api")
    assert (done.returncode, "ERROR SUMMARY: 1 error" in done.stdout) == (0, True), done.stdout
