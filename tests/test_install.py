"""The installed tree, its CMake package and CTest as its client."""

import json
import re
import shutil
import subprocess

import pytest
from harness import NVCC, ROOT, TIMEOUT, WARPCHECK, build
from workflows import FOLDER, warpcheck

BUILD = WARPCHECK.parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **options)
    return done.stdout + done.stderr


def test_moved_installation_serves_cmake_and_ctest(tmp_path):
    prefix, project = tmp_path / "moved here", tmp_path / "build"
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", check=True)
    (tmp_path / "prefix").rename(prefix)
    for library in prefix.glob("lib/warpcheck/**/*.so*"):
        assert str(BUILD) not in run("readelf", "-d", library).replace(str(prefix), "")
    settings = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CUDA_COMPILER={NVCC}",
        "-DCMAKE_CUDA_ARCHITECTURES=80",
    ]
    run("cmake", "-GNinja", "-S", FOLDER / "project", "-B", project, *settings, check=True)
    run("cmake", "--build", project, check=True)

    output = run("ctest", "-L", "warpcheck", cwd=project)
    assert re.findall(r"#\d: (\S+) \.+\W+(\w+)", output) == [
        ("faults.warpcheck", "Passed"),
        ("overrun", "Failed"),
    ]
    sites = json.loads((project / "overrun.json").read_text())["findings"][0]["sites"]
    assert all(site["stack"][0]["line"] for site in sites)

    output = run("ctest", "-T", "memcheck", "-R", "plain", cwd=project)
    assert output.split("Memory checking results:\n")[1].splitlines() == [
        "Invalid __global__ write - 1",
        "cudaErrorInvalidDevice - 1",
        "Memory leak - 1",
    ]
    output = run("ctest", "-T", "memcheck", "-L", "warpcheck", cwd=project)
    assert re.findall(r"#\d: (\S+) \.+\W+(Passed|Failed)", output) == [
        ("faults.warpcheck", "Passed"),
        ("overrun", "Failed"),
    ]


def test_packages_run_outside_the_checkout(tmp_path):
    (tmp_path / "build").mkdir()
    shutil.copy(BUILD / "CPackConfig.cmake", tmp_path / "build")
    run("sh", "-c", "cd build && cpack", cwd=tmp_path, umask=0o77, check=True)
    (tarball,), (deb,) = tmp_path.glob("build/*.tar.gz"), tmp_path.glob("build/*.deb")
    run("tar", "-xf", tarball, cwd=tmp_path, check=True)
    run("dpkg-deb", "--extract", deb, tmp_path / "deb root", check=True)
    assert "libdw1" in run("dpkg-deb", "--field", deb, "Depends")
    for listing in [run("tar", "-tvf", tarball), run("dpkg-deb", "--contents", deb)]:
        assert [line for line in listing.splitlines() if line[7] != "r"] == []
    example = build(ROOT / "examples/saxpy.cu", "-g -G")
    for prefix in [*tmp_path.glob("warpcheck-*"), tmp_path / "deb root/usr"]:
        program = prefix / "bin/warpcheck"
        assert "[out-of-bounds]" in warpcheck(example, program=program, cwd="/").stderr
        session = ["-batch", "-nx", "-ex", "run", "-ex", "print i", example]
        assert "$1 = 1000" in run(prefix / "bin/warpcheck-gdb", *session, cwd="/")


@pytest.mark.parametrize("topic", ["run", "symbolize", "doctor", "report", "--tool=memcheck"])
def test_every_option_is_documented(topic):
    options = set(re.findall(r"^  (--[\w-]+)", warpcheck(topic, "--help").stdout, re.MULTILINE))
    page = (BUILD / "share/man/man1/warpcheck.1").read_text().replace("\\-", "-")
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    assert len(options) > 1
    assert options <= set(re.findall(r"--[\w-]+", page))
    assert options - {"--help"} <= set(re.findall(r"--[\w-]+", manual))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sym", "symbolize"),
        ("--sar", "--sarif"),
        ("symbolize --e", "--exe"),
        ("--engine c", "cpu"),
        ("--tool memcheck --error", "--error-exitcode"),
    ],
)
def test_bash_completion(typed, offered, tmp_path):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warpcheck; echo "${COMPREPLY[@]}"'
    )
    words = [ROOT / "packaging/warpcheck.bash", WARPCHECK, *typed.split()]
    assert run("bash", "-c", script, *words, cwd=tmp_path) == offered + "\n"
