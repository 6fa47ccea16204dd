"""The kinds of kernel that Triton's authors write most. test_pytorch.py runs this."""

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda", dtype=dtype)


@triton.jit
def waves(x, y, n, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, mask=i < n)
    value = tl.sin(value) + libdevice.atan(value)
    tl.store(y + i, tl.where(tl.rand(seed, i) < 0.5, value, 0), mask=i < n)


def test_elementwise():
    x = randn(3000) * 1e5
    y = torch.empty_like(x)
    waves[(3,)](x, y, len(x), 7, 1024)
    assert 1400 < y.count_nonzero() < 1600
    assert_close(y, (x.sin() + x.atan()) * (y != 0))


@triton.jit
def softmax(x, y, rows, columns, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        value = tl.load(x + row * columns + j, mask=j < columns, other=-float("inf"))
        value = tl.exp(value - tl.max(value))
        tl.store(y + row * columns + j, value / tl.sum(value), mask=j < columns)


def test_softmax():
    x = randn(37, 781)
    y = torch.empty_like(x)
    softmax[(8,)](x, y, *x.shape, 1024)
    assert_close(y, x.softmax(1))


@triton.jit
def sum_under_locks(x, sums, locks, columns, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    j, group = tl.arange(0, BLOCK), tl.program_id(0) % GROUPS
    row = tl.load(x + tl.program_id(0) * columns + j, mask=j < columns)
    while tl.atomic_cas(locks + group, 0, 1) == 1:
        pass
    is_first = tl.load(locks + GROUPS + group) == 0
    tl.debug_barrier()
    if is_first:
        tl.atomic_xchg(locks + GROUPS + group, 1)
    else:
        row += tl.load(sums + group * columns + j, mask=j < columns)
    tl.store(sums + group * columns + j, row, mask=j < columns)
    tl.debug_barrier()
    tl.atomic_xchg(locks + group, 0)


def test_locks():
    x, sums = randn(40, 200), torch.empty(4, 200, device="cuda")
    locks = torch.zeros(8, device="cuda", dtype=torch.int32)
    sum_under_locks[(40,)](x, sums, locks, 200, 4, 256)
    assert_close(sums.sum(0), x.sum(0))


@triton.autotune(
    [
        triton.Config({"TILE": t}, num_warps=w, num_stages=3)
        for t, w in [(32, 2), (64, 4), (128, 8)]
    ],
    key=["M"],
)
@triton.jit
def product(a, b, c, M, N, K, TILE: tl.constexpr):
    across = tl.cdiv(N, TILE)
    for tile in range(tl.program_id(0), tl.cdiv(M, TILE) * across, tl.num_programs(0)):
        m = tile // across * TILE + tl.arange(0, TILE)[:, None]
        n = tile % across * TILE + tl.arange(0, TILE)[None, :]
        total = tl.zeros((TILE, TILE), tl.float32)
        for first in range(0, K, 32):
            k = first + tl.arange(0, 32)
            left = tl.load(a + m % M * K + k[None, :], mask=k[None, :] < K, other=0.0)
            right = tl.load(b + k[:, None] * N + n % N, mask=k[:, None] < K, other=0.0)
            total = tl.dot(left, right, total)
        tl.store(c + m * N + n, total, mask=(m < M) & (n < N))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_persistent_product(dtype):
    a, b = randn(160, 112, dtype=dtype), randn(112, 144, dtype=dtype)
    c = torch.empty(160, 144, device="cuda")
    product[(3,)](a, b, c, 160, 144, 112)
    assert_close(c, a.float() @ b.float(), atol=0.05, rtol=0.01)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_products_of_halves_equal_a_kernels(dtype):
    a, b = randn(160, 112, dtype=dtype), randn(112, 144, dtype=dtype)
    c, out = torch.empty(160, 144, device="cuda"), a.new_empty(0)
    product[(3,)](a, b, c, 160, 144, 112)
    assert torch.equal(torch.mm(a, b, out_dtype=torch.float32), c)
    assert torch.mm(a, b, out=out) is out
    for result in (a @ b, out, torch.bmm(a.expand(2, -1, -1), b.expand(2, -1, -1))[1]):
        assert result.dtype == dtype and torch.equal(result, c.to(dtype))


@triton.jit
def attention(q, k, v, out, LENGTH: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr):
    head, first = tl.program_id(1) * LENGTH, tl.program_id(0) * TILE
    query, i = q.load([head + first, 0]), tl.arange(0, TILE)
    highest, total = tl.full((TILE,), -float("inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    result = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, first + TILE, TILE):
        scores = tl.dot(query, k.load([head + start, 0]).T) * (1.44269504 / WIDTH**0.5)
        scores = tl.where(first + i[:, None] >= start + i[None, :], scores, -1e6)
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - higher[:, None]), tl.exp2(highest - higher)
        highest, total = higher, total * decay + tl.sum(weights, 1)
        result = tl.dot(weights.to(tl.float16), v.load([head + start, 0]), result * decay[:, None])
    out.store([head + first, 0], (result / total[:, None]).to(tl.float16))


def test_attention_through_descriptors():
    tensors = [randn(1, 2, 256, 64, dtype=torch.float16) for _ in range(3)]
    out = torch.empty_like(tensors[0])
    descriptors = [TensorDescriptor.from_tensor(x.view(-1, 64), [64, 64]) for x in (*tensors, out)]
    attention[(4, 2)](*descriptors, 256, 64, 64)
    wanted = torch.nn.functional.scaled_dot_product_attention(*tensors, is_causal=True)
    assert_close(out, wanted, atol=0.01, rtol=0)


@triton.jit
def count(out, TILE: tl.constexpr):
    out.store([0], tl.arange(0, TILE).to(tl.float32))


def test_descriptor_of_a_length_that_is_no_multiple_of_16_bytes():
    out = torch.empty(7, device="cuda")
    count[(1,)](TensorDescriptor.from_tensor(out, [8]), 8)
    assert out.tolist() == list(range(7))
