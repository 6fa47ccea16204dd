"""Prints what Triton and PyTorch cost on the CPU engine: pytorch.py WARPCHECK"""

import os
import subprocess
import sys
import timeit

import torch
import triton
import triton.language as tl

SIZE, TILE, REPEATS = 512, 64, 3


@triton.jit  # type: ignore[untyped-decorator]
def product(a: tl.tensor, b: tl.tensor, c: tl.tensor, N: tl.constexpr, TILE: tl.constexpr) -> None:
    m = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    n = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, N, 32):
        k = first + tl.arange(0, 32)
        left = tl.load(a + m * N + k[None, :], mask=k[None, :] < N, other=0.0)
        right = tl.load(b + k[:, None] * N + n, mask=k[:, None] < N, other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total.to(tl.float16), mask=(m < N) & (n < N))


def time_product(device: str) -> float:
    a, b, c = torch.randn(3, SIZE, SIZE).half().to(device)

    def run() -> None:
        product[(SIZE // TILE, SIZE // TILE)](a, b, c, SIZE, TILE)
        c.cpu()

    run()
    torch.testing.assert_close(c.float(), a.float() @ b.float(), atol=0.1, rtol=0.01)
    return min(timeit.repeat(run, number=1, repeat=REPEATS))


def time_operator(device: str) -> float:
    x = torch.ones(64, device=device)
    return min(timeit.repeat(lambda: x + x, number=1000, repeat=REPEATS)) / 1000


def measure(what: str, *checker: str) -> float:
    """With no checker, it is Triton's interpreter."""
    command = [*checker, sys.executable, __file__, what, "cuda" if checker else "cpu"]
    environment = os.environ | {"TRITON_INTERPRET": "0" if checker else "1"}
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def main(warpcheck: str) -> None:
    checker, interpreted = [warpcheck, "--engine", "cpu"], measure("product")
    print(f"the product under TRITON_INTERPRET: {interpreted:.2f} s")
    for arch in "sm_80", "sm_90":
        seconds = measure("product", *checker, "--arch", arch)
        print(f"  checked for {arch}: {seconds:.2f} s, {interpreted / seconds:.1f} times as fast")
    print(f"a small operator: {1000 * measure('operator', *checker):.2f} ms")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        print({"product": time_product, "operator": time_operator}[sys.argv[1]](sys.argv[2]))
