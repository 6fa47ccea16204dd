"""PyTorch programs: `pytorch.py triton|extension|training|captured [ARGUMENT...]`."""

import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + at, at + 1.0, mask=at < count)  # the overflow


def run_triton(count):
    values = torch.zeros(1000, device="cuda")  # the tensor for Triton
    add_one[(4,)](values, int(count), BLOCK=256)  # the launch from Triton
    a = torch.randn(256, 256, device="cuda", dtype=torch.half)
    product = torch.empty_like(a)
    multiply[(2, 2)](a, a, product, N=256, BLOCK=128)
    is_close = torch.allclose(product, a @ a, atol=0.1, rtol=0.01)
    print("ok" if is_close and values.sum().item() == 500500 else "wrong")


@triton.jit
def multiply(a, b, c, N: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    inner = tl.arange(0, 32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, N, 32):
        left = tl.load(a + rows * N + k + inner[None, :])
        total += tl.dot(left, tl.load(b + (k + inner[:, None]) * N + columns))
    tl.store(c + rows * N + columns, total.to(tl.float16))


def run_extension(count, library):
    torch.ops.load_library(library)
    values = torch.ones(1000, device="cuda")  # the tensor for the extension
    torch.ops.planted.twice(values, int(count))  # the launch from the extension
    print("ok" if values.sum().item() == 2000 else "wrong")


def run_training():
    torch.manual_seed(0)
    layers = [torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    inputs, labels = torch.randn(512, 256).cuda(), torch.randint(10, (512,)).cuda()
    for step in range(210):
        if step == 10:
            start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        print(loss.item().hex())
    print(f"200 steps took {time.perf_counter() - start:.3f} s", file=sys.stderr)


def run_captured():
    values = torch.zeros(1000, device="cuda")
    add_one[(4,)](values, 1000, BLOCK=256)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add_one[(4,)](values, 1000, BLOCK=256)
        doubled = 2 * values
    graph.replay()
    print("ok" if doubled.sum().item() == 1001000 else "wrong")


globals()["run_" + sys.argv[1]](*sys.argv[2:])
