"""Fuzzes the parsers under ASan and UBSan: briefly and repeatably, or for FUZZ_SECONDS each."""

import os
import shutil
import subprocess

from harness import NVCC, PROGRAMS, ROOT, WARPCHECK, build
from launch_files import FIRST_VERSION, fields_of, frame_of

FOLDER = ROOT / "tests/fuzz"
BUILD = WARPCHECK.parent.parent / "fuzz"
SAMPLE = PROGRAMS / "debug/tour.cu"
RUNS = 1500


def built_seeds(folder):
    (folder / "frame").write_bytes(frame_of(FIRST_VERSION))
    (folder / "fields").write_bytes(fields_of(FIRST_VERSION))
    with_dwarf = build(SAMPLE, "-G -ptx")
    images = ["-lineinfo -cubin", "-fatbin -Xfatbin -compress-all"]
    return with_dwarf, {
        "saved": [PROGRAMS / "workflows/first_release.json"],
        "launch": [folder / "frame", folder / "fields"],
        "ptx": [build(SAMPLE, "-lineinfo -ptx")],
        "image": [build(SAMPLE, flags, f"image{n}") for n, flags in enumerate(images)],
    }


def test_parsers_survive_fuzzing(tmp_path):
    names = sorted(source.stem for source in FOLDER.glob("*.c"))
    seconds = os.environ.get("FUZZ_SECONDS")
    settings = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_BUILD_TYPE=Debug", "-DWARPCHECK_FUZZ=ON"]
    subprocess.run(
        ["cmake", "-GNinja", "-S", ROOT, "-B", BUILD, f"-DNVCC={NVCC}", *settings], check=True
    )
    subprocess.run(["ninja", "-C", BUILD, *(f"fuzz_{name}" for name in names)], check=True)
    limit = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={RUNS}"]
    with_dwarf, more_seeds = built_seeds(tmp_path)
    env = os.environ | {"FUZZ_PTX": str(with_dwarf)}
    for name in names:
        corpus = tmp_path / name
        corpus.mkdir()
        for seed in [*FOLDER.glob(f"seeds/{name}/*"), *more_seeds.get(name, [])]:
            shutil.copy(seed, corpus)
        command = [BUILD / f"bin/fuzz_{name}", *limit, "-timeout=20", "-close_fd_mask=2", corpus]
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stderr[-5000:]
