"""Operators whose CPU kernels are missing, or unlike CUDA's.

Each takes every argument of its schema, in single precision or better. Its results get their types
and layouts from the operator's meta function, which also supplies any that are left out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
REFERENCES: dict[str, Callable[..., Any]] = {}


def reference(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        REFERENCES.update(dict.fromkeys(names, function))
        return function

    return register


def kept_by_dropout(like: Tensor, chance: float, seed: int) -> Tensor:
    return torch.rand(like.shape, generator=torch.Generator().manual_seed(seed)) >= chance


def dropout_scale(chance: float) -> float:
    return 1 / (1 - chance) if chance < 1 else 0


@reference("native_dropout")
def dropout(x: Tensor, chance: float, train: bool | None, *, seed: int) -> Any:
    chance = 0 if train is False else chance
    kept = kept_by_dropout(x, chance, seed)
    return x * kept * dropout_scale(chance), kept


class Attention:
    """Heads of keys and values may be shared by groups of queries."""

    def __init__(
        self,
        qkv: tuple[Tensor, Tensor, Tensor],
        bias: Tensor | None,
        chance: float,
        is_causal: bool,
        scale: float | None,
        seed: int,
    ) -> None:
        self.query, key, value = qkv
        self.group = self.query.size(1) // key.size(1)
        self.key, self.value = (each.repeat_interleave(self.group, 1) for each in (key, value))
        self.scale = 1 / math.sqrt(key.size(-1)) if scale is None else scale
        scores = self.query @ self.key.mT * self.scale + (0 if bias is None else bias)
        if is_causal:
            later = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
            scores = scores.masked_fill(later, -math.inf)
        self.log_sums = scores.logsumexp(-1)
        self.weights = aten._safe_softmax(scores, -1)
        self.factors = (
            kept_by_dropout(scores, chance, seed) * dropout_scale(chance) if chance else 1
        )

    def forward(self) -> tuple[Tensor, Tensor]:
        return (self.weights * self.factors) @ self.value, self.log_sums

    def backward(self, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Of the query, key, value and bias."""
        of_weights = gradient @ self.value.mT * self.factors
        of_scores = self.weights * (of_weights - (of_weights * self.weights).sum(-1, keepdim=True))
        of_key = of_scores.mT @ self.query * self.scale
        of_value = (self.weights * self.factors).mT @ gradient
        of_key, of_value = (x.unflatten(1, (-1, self.group)).sum(2) for x in (of_key, of_value))
        return of_scores @ self.key * self.scale, of_key, of_value, of_scores


def seed_in(state: Tensor) -> int:
    return int(state.flatten()[0].item())


@reference("_scaled_dot_product_flash_attention")
def flash(q: Tensor, k: Tensor, v: Tensor, *rest: Any, scale: float | None, seed: int) -> Any:
    results = Attention((q, k, v), None, rest[0], rest[1], scale, seed).forward()
    return *results, None, None, None, None, torch.tensor([seed, 0])


@reference("_scaled_dot_product_efficient_attention")
def efficient(q: Tensor, k: Tensor, v: Tensor, *rest: Any, scale: float | None, seed: int) -> Any:
    results = Attention((q, k, v), rest[0], rest[2], rest[3], scale, seed).forward()
    return *results, torch.tensor(seed)


@reference("_scaled_dot_product_cudnn_attention")
def cudnn(*arguments: Any, **named: Any) -> Any:
    output, log_sums, seed = efficient(*arguments, **named)
    return output, log_sums, None, None, None, None, seed


@reference("_scaled_dot_product_flash_attention_backward")
def flash_backward(gradient: Tensor, *rest: Any, scale: float | None, seed: int = 0) -> Any:
    chance, is_causal, state = rest[9:12]
    attention = Attention(rest[:3], None, chance, is_causal, scale, seed_in(state))
    return attention.backward(gradient)[:3]


@reference("_scaled_dot_product_efficient_attention_backward")
def efficient_backward(gradient: Tensor, *rest: Any, scale: float | None, seed: int = 0) -> Any:
    bias, _, _, state, _, chance, _, is_causal = rest[3:]
    return Attention(rest[:3], bias, chance, is_causal, scale, seed_in(state)).backward(gradient)


@reference("_scaled_dot_product_cudnn_attention_backward")
def cudnn_backward(gradient: Tensor, *rest: Any, scale: float | None, seed: int = 0) -> Any:
    state, bias, chance, is_causal = rest[5], rest[7], rest[12], rest[13]
    attention = Attention(rest[:3], bias, chance, is_causal, scale, seed_in(state))
    return attention.backward(gradient)[:3]


def biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


@reference("_thnn_fused_lstm_cell")
def lstm_cell(inputs: Tensor, hidden: Tensor, cell: Tensor, *biases: Tensor | None) -> Any:
    i, f, g, o = (biased(inputs, biases[0]) + biased(hidden, biases[1])).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cell = f * cell + i * g
    return o * cell.tanh(), cell, torch.cat([i, f, g, o], 1)


@reference("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(of_hidden: Any, of_cell: Any, before: Tensor, *rest: Any) -> Any:
    squashed, (i, f, g, o) = rest[0].tanh(), rest[1].chunk(4, 1)
    of_hidden = torch.zeros_like(before) if of_hidden is None else of_hidden
    of_cell = biased(of_hidden * o * (1 - squashed**2), of_cell)
    parts = [g * i * (1 - i), before * f * (1 - f), i * (1 - g**2)]
    gates = torch.cat([*(of_cell * x for x in parts), of_hidden * squashed * o * (1 - o)], 1)
    return gates, of_cell * f, gates.sum(0)


@reference("_thnn_fused_gru_cell")
def gru_cell(inputs: Tensor, hidden: Tensor, before: Tensor, *biases: Tensor | None) -> Any:
    x, h = biased(inputs, biases[0]).chunk(3, 1), biased(hidden, biases[1]).chunk(3, 1)
    r, z = (x[0] + h[0]).sigmoid(), (x[1] + h[1]).sigmoid()
    n = (x[2] + r * h[2]).tanh()
    return n + z * (before - n), torch.cat([r, z, n, before, h[2]], 1)


@reference("_thnn_fused_gru_cell_backward")
def gru_cell_backward(gradient: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    r, z, n, before, h = workspace.chunk(5, 1)
    of_n = gradient * (1 - z) * (1 - n**2)
    of_r, of_z = of_n * h * r * (1 - r), gradient * (before - n) * z * (1 - z)
    inputs, hidden = torch.cat([of_r, of_z, of_n], 1), torch.cat([of_r, of_z, of_n * r], 1)
    sums = (inputs.sum(0), hidden.sum(0)) if has_bias else (None, None)
    return inputs, hidden, gradient * z, *sums


@reference("_scaled_mm")
def scaled_product(a: Tensor, b: Tensor, *rest: Any) -> Any:
    a_scale, b_scale, bias = rest[:3]
    if a_scale.numel() not in (1, a.size(0)) or b_scale.numel() not in (1, b.size(1)):
        raise NotImplementedError("scales for blocks")
    return biased(a.float() @ b.float() * a_scale.reshape(-1, 1) * b_scale.reshape(1, -1), bias)


REFERENCES.update(
    {
        # So that TransformerEncoder keeps its padding, and does not make a nested tensor.
        "_nested_tensor_from_mask_left_aligned": lambda x, mask: False,
        "mm.dtype": lambda a, b, dtype: a @ b,
        "bmm.dtype": lambda a, b, dtype: a @ b,
        "addmm.dtype": lambda c, a, b, dtype, **factors: torch.addmm(c, a, b, **factors),
        "baddbmm.dtype": lambda c, a, b, dtype, **factors: torch.baddbmm(c, a, b, **factors),
    }
)
# For when the last argument asks for a conversion, which CPU kernels do not make.
CONVERTING: dict[str, Callable[..., Any]] = {
    "_softmax": lambda x, axis, widens: x.softmax(axis),
    "_log_softmax": lambda x, axis, widens: x.log_softmax(axis),
    "_softmax_backward_data": lambda g, y, axis, dtype: aten._softmax_backward_data(
        g, y, axis, y.dtype
    ),
    "_log_softmax_backward_data": lambda g, y, axis, dtype: aten._log_softmax_backward_data(
        g, y, axis, y.dtype
    ),
}
