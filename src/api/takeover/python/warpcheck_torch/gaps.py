"""Follows unwritten elements through any operator, by trying two values in their place.

What comes out differently depends on them. So `beta=0`, a mask or an index that avoids them is no
fault, and a product taints only the rows that it should.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import engine
from .engine import Operand

# Runs the operator on these in place of its operands, and gives all that it made or changed.
Trial = Callable[[Sequence[torch.Tensor]], list[Any]]


def filled(operand: Operand, gaps: torch.Tensor | None, is_high: bool) -> torch.Tensor:
    if gaps is None:
        return operand.host.clone() if operand.use & engine.WRITTEN else operand.host
    is_inexact = operand.dtype.is_floating_point or operand.dtype.is_complex
    value = (math.nan if is_inexact else 1) if is_high else 0
    return torch.where(gaps, torch.full((), value, dtype=operand.dtype), operand.host)


def attempt(trial: Trial, hosts: Sequence[torch.Tensor]) -> list[Any] | None:
    try:
        return trial(hosts)
    except (RuntimeError, IndexError, ValueError):
        return None


def differences(low: Any, high: Any) -> torch.Tensor | bool | None:
    """True if the host can tell them apart without reading a tensor."""
    if not isinstance(low, torch.Tensor):
        return (low != high and not (low != low and high != high)) or None
    if low.shape != high.shape:
        return True
    return (low != high) & ~((low != low) & (high != high))


def follow(
    operands: Sequence[Operand], trial: Trial, is_pointwise: bool
) -> list[torch.Tensor | None] | None:
    """The unwritten elements of each result, or None if the host sees their effect."""
    gaps = [engine.gaps_of(each) if each.first_gap else None for each in operands]
    low, high = (
        attempt(trial, [filled(*pair, is_high) for pair in zip(operands, gaps, strict=True)])
        for is_high in (False, True)
    )
    either = low or high
    if either is None:
        return []  # it fails whatever they hold
    # Two values cannot show that a comparison depends on its operands, and zero is no divisor.
    numbers = [
        each
        for operand, each in zip(operands, gaps, strict=True)
        if each is not None and operand.dtype != torch.bool
    ]
    if is_pointwise and numbers and (not (low and high) or either[0].dtype == torch.bool):
        return [torch.stack([each.expand(out.shape) for each in numbers]).any(0) for out in either]
    if low is None or high is None or len(low) != len(high):
        return None
    found: list[Any] = [differences(*pair) for pair in zip(low, high, strict=True)]
    return None if any(each is True for each in found) else found
