"""Correct Triton kernels that use wgmma and TMA on Hopper: `triton_products.py [NAME...]`."""

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

M, N, K = 328, 264, 200
triton.set_allocator(lambda size, _, __: torch.empty(size, device="cuda", dtype=torch.int8))


@triton.jit
def by_pointers(a, b, c, M, N, K, SIDE: tl.constexpr):
    rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)
    columns = tl.program_id(1) * SIDE + tl.arange(0, SIDE)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, K, 64):
        k = start + tl.arange(0, 64)
        left = tl.load(a + rows[:, None] % M * K + k[None, :], k[None, :] < K, 0.0)
        right = tl.load(b + columns[None, :] % N * K + k[:, None], k[:, None] < K, 0.0)
        total = tl.dot(left, right, total)
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16), inside)


@triton.jit
def persistent(a, b, c, M, N, K, SPECIALISE: tl.constexpr):
    if not isinstance(a, tl.tensor_descriptor):
        a = tl.make_tensor_descriptor(a, [M, K], [K, 1], [128, 64])
        b = tl.make_tensor_descriptor(b, [N, K], [K, 1], [128, 64])
        c = tl.make_tensor_descriptor(c, [M, N], [N, 1], [128, 128])
    across = tl.cdiv(N, 128)
    tiles = tl.cdiv(M, 128) * across
    for tile in tl.range(
        tl.program_id(0), tiles, 2, flatten=not SPECIALISE, warp_specialize=SPECIALISE
    ):
        row, column = tile // across * 128, tile % across * 128
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, K, 64):
            total = tl.dot(a.load([row, k]), b.load([column, k]).T, total)
        c.store([row, column], total.to(tl.float16))


@triton.jit
def causal_attention(q, k, v, out, scale):
    first = tl.program_id(0) * 128
    queries = q.load([first, 0])
    rows = first + tl.arange(0, 128)
    peak = tl.full((128,), -1e30, tl.float32)
    mass = tl.zeros((128,), tl.float32)
    total = tl.zeros((128, 64), tl.float32)
    for start in range(0, first + 128, 64):
        scores = tl.dot(queries, k.load([start, 0]).T) * scale
        scores = tl.where(rows[:, None] >= start + tl.arange(0, 64)[None, :], scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        mass = mass * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), v.load([start, 0]), total * decay[:, None])
        peak = higher
    out.store([first, 0], (total / mass[:, None]).to(tl.float16))


def boxes(tensor, rows, columns=64):
    return TensorDescriptor.from_tensor(tensor, [rows, columns])


def product(launch):
    a, b = torch.randn(M, K).half(), torch.randn(N, K).half()
    c = torch.empty(M, N, device="cuda", dtype=torch.float16)
    launch(a.cuda(), b.cuda(), c)
    return c, a.float() @ b.float().T


def attention():
    q, k, v = torch.randn(3, 384, 64).half()
    out = torch.empty(384, 64, device="cuda", dtype=torch.float16)
    inputs = boxes(q.cuda(), 128), boxes(k.cuda(), 64), boxes(v.cuda(), 64)
    causal_attention[(3,)](*inputs, boxes(out, 128), 0.125, num_warps=8)
    reference = torch.nn.functional.scaled_dot_product_attention
    return out, reference(q.float(), k.float(), v.float(), is_causal=True)


def with_host_maps(a, b, c):
    persistent[(2,)](boxes(a, 128), boxes(b, 128), boxes(c, 128, 128), M, N, K, False)


PROGRAMS = {
    "matmul": lambda: product(lambda *x: by_pointers[(3, 3)](*x, M, N, K, 128, num_warps=8)),
    "persistent": lambda: product(with_host_maps),
    "specialised": lambda: product(lambda *x: persistent[(2,)](*x, M, N, K, True)),
    "device_maps": lambda: product(lambda *x: persistent[(2,)](*x, M, N, K, False)),
    "attention": attention,
}

for name in sys.argv[1:] or PROGRAMS:
    ours, expected = PROGRAMS[name]()
    torch.testing.assert_close(ours.cpu().float(), expected, atol=0.05, rtol=0.01)
print("ok")
