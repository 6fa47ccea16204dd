"""A softmax over each row. Take the mask off the store, and the tests fail with its line."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x, y, columns, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    start = tl.program_id(0) * columns
    row = tl.load(x + start + j, mask=j < columns, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + start + j, weights / tl.sum(weights), mask=j < columns)


def softmax(x: torch.Tensor) -> torch.Tensor:
    rows, columns = x.shape
    y = torch.empty((rows, columns), dtype=x.dtype, device=x.device)
    softmax_kernel[(rows,)](x.contiguous(), y, columns, triton.next_power_of_2(columns))
    return y
