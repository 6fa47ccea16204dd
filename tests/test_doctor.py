"""warpcheck doctor."""

import json
import shutil
import subprocess

import pytest
from harness import NVCC, build, line_of
from workflows import FAULTS, FOLDER, faults, warpcheck

KERNELS = FOLDER / "kernels.cu"


def examine(program, **options):
    done = warpcheck("doctor", "--json", program, **options)
    results = json.loads(done.stdout)
    return done.returncode, results, {lack["id"]: lack for lack in results["lacks"]}


def link(output, *inputs):
    subprocess.run([NVCC, *inputs, "-o", output], check=True)
    return output


def kernels(name, flags):
    return build(KERNELS, f"-c -Xcompiler -fPIC -DNAME={name} {flags}", f"{name}.o")


@pytest.fixture
def main(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    return tmp_path / "main.c"


def compile_main(main, *flags):
    subprocess.run(["cc", "-c", *flags, main, "-o", main.with_suffix(".o")], check=True)
    return main.with_suffix(".o")


def test_kernels_built_without_variables():
    status, results, lacks = examine(faults())
    ((source,),) = (module["sources"] for module in results["modules"])
    assert (status, set(lacks)) == (0, {"variables"})
    assert (lacks["variables"]["nvcc"], lacks["variables"]["in"]) == ("-G", ["faults.cu"])
    assert "$<$<COMPILE_LANGUAGE:CUDA>:-G>" in lacks["variables"]["cmake"]
    assert (source["path"], source["found"], source["ptx_architectures"]) == (
        str(FAULTS),
        True,
        ["sm_80"],
    )
    kernel = {kernel["name"]: kernel for kernel in source["kernels"]}["fill(int*)"]
    assert (kernel["line"], kernel["variables"]) == (line_of(FAULTS, "void fill("), False)


def test_main_without_debug_information_beside_kernels_that_have_it(tmp_path, main):
    debuggable = kernels("debuggable", "-g -G")
    program = link(tmp_path / "app", compile_main(main), debuggable)
    lacks = examine(program)[2]
    assert (set(lacks), lacks["main"]["nvcc"]) == ({"main", "host-debug"}, "-g")
    assert lacks["host-debug"]["in"] == ["main.c"]

    link(program, compile_main(main, "-g"), debuggable)
    assert warpcheck("doctor", program).stdout.endswith(
        "Every kernel can be checked and debugged.\n"
    )
    main.unlink()
    assert examine(program)[2]["source"]["in"] == [str(main)]


def test_libraries_and_architectures(tmp_path, main):
    older = "-gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=sm_80"
    library = link(
        tmp_path / "libkernels.so",
        "-shared",
        kernels("bare", "-gencode arch=compute_80,code=sm_80"),
    )
    search = ["-Xlinker", f"--no-as-needed,-rpath,{tmp_path}", f"-L{tmp_path}", "-lkernels"]
    program = link(tmp_path / "app", compile_main(main, "-g"), kernels("older", older), *search)
    status, results, lacks = examine(program)
    assert [module["path"] for module in results["modules"]] == [str(program), str(library)]
    assert (status, set(lacks)) == (1, {"ptx", "matching-ptx", "lines", "variables", "host-debug"})
    assert (
        lacks["ptx"]["nvcc"]
        == lacks["matching-ptx"]["nvcc"]
        == "-gencode arch=compute_80,code=compute_80"
    )
    text = warpcheck("doctor", program, "--json", tmp_path / "saved.json").stdout
    assert "kernel bare(int*): cannot be checked\n" in text
    assert "PTX sm_75; machine code sm_80; they match: no\n" in text
    assert json.loads((tmp_path / "saved.json").read_text()) == results
    library.unlink()
    assert examine(program)[2]["missing-library"]["in"] == ["libkernels.so"]


def test_stripped_runtime(tmp_path):
    subprocess.run(["strip", faults(), "-o", tmp_path / "app"], check=True)
    assert examine(tmp_path / "app")[2]["runtime"]["nvcc"] == "-cudart shared"


def test_machine():
    assert examine(faults())[1]["machine"]["gdb_python"]
    _, results, lacks = examine(faults(), env={"PATH": "/absent"})
    assert results["machine"]["gdb"] is None
    assert {"gdb", "cc"} <= set(lacks)


def test_machine_is_judged_as_the_debugger_judges_it(tmp_path):
    for tool in ["as", "ld"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    old = tmp_path / "old-gdb"
    old.write_text("#!/bin/sh\necho 'python-in-gdb 12.1'; echo 'GNU gdb (GDB) 12.1'\n")
    old.chmod(0o755)
    _, results, lacks = examine(faults(), env={"PATH": str(tmp_path), "WARPCHECK_GDB": str(old)})
    assert (results["machine"]["gdb"], "cc" in lacks) == ("12.1", False)
    assert "is version 12" in lacks["gdb"]["help"]


@pytest.mark.parametrize(
    ("path", "words"), [("/absent", "cannot read /absent"), (KERNELS, "is not an x86-64 program")]
)
def test_what_is_no_program_is_refused(path, words):
    done = warpcheck("doctor", path)
    assert done.returncode == 125
    assert words in done.stderr


@pytest.mark.parametrize("size", [100, 5000, -100])
def test_a_truncated_program_is_an_error(size, tmp_path):
    (tmp_path / "app").write_bytes(faults().read_bytes()[:size])
    done = warpcheck("doctor", tmp_path / "app")
    assert (done.returncode, "cut short" in done.stderr) == (125, True), done.stderr
