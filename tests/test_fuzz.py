"""Fuzzes the parsers under ASan and UBSan: briefly and repeatably, or for FUZZ_SECONDS each."""

import os
import shutil
import subprocess

from harness import NVCC, PROGRAMS, ROOT, WARPCHECK

FOLDER = ROOT / "tests/fuzz"
BUILD = WARPCHECK.parent.parent / "fuzz"
MORE_SEEDS = {"saved": [PROGRAMS / "workflows/first_release.json"]}
RUNS = 1500


def test_parsers_survive_fuzzing(tmp_path):
    names = sorted(source.stem for source in FOLDER.glob("*.c"))
    seconds = os.environ.get("FUZZ_SECONDS")
    settings = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_BUILD_TYPE=Debug", "-DWARPCHECK_FUZZ=ON"]
    subprocess.run(
        ["cmake", "-GNinja", "-S", ROOT, "-B", BUILD, f"-DNVCC={NVCC}", *settings], check=True
    )
    subprocess.run(["ninja", "-C", BUILD, *(f"fuzz_{name}" for name in names)], check=True)
    limit = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={RUNS}"]
    for name in names:
        corpus = tmp_path / name
        corpus.mkdir()
        for seed in [*FOLDER.glob(f"seeds/{name}/*"), *MORE_SEEDS.get(name, [])]:
            shutil.copy(seed, corpus)
        command = [BUILD / f"bin/fuzz_{name}", *limit, "-timeout=20", "-close_fd_mask=2", corpus]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stderr[-5000:]
