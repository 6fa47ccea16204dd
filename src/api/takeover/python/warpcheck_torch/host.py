"""Computes an operator on CPU tensors, with the results that its CUDA kernel would give."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from . import engine, rules
from .references import CONVERTING, REFERENCES

WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32}
WIDER[torch.complex32] = torch.complex64
MOST_PRODUCTS = 1 << 30  # in a batch, as api/hosted/narrow.c allows in one matrix


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies the function to whatever is no list or tuple."""
    if type(value) is list or type(value) is tuple:
        return type(value)([mapped(function, each) for each in value])
    return function(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, value)
    return found


def on_meta(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return None if isinstance(value, torch.Generator) else value
    return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")


def conformed(value: Any, layout: Any) -> Any:
    """A layout may be padded, or have another axis of 1."""
    if not isinstance(layout, Tensor):
        return layout
    result = torch.zeros_like(layout, device=engine.HOST)
    if value is not None and value.numel() == result.numel():
        result.copy_(value.reshape(result.shape))
    elif value is not None and value.dim() == result.dim() and value.numel() < result.numel():
        result[tuple(slice(count) for count in value.shape)] = value
    return result


class HostKernel:
    """Its arguments are a prefix of the schema's positional ones, and then a dictionary."""

    def __init__(self, op: Any) -> None:
        self.op = op
        name = op.name().removeprefix("aten::")
        self.reference = REFERENCES.get(name)
        self.converting = CONVERTING.get(name)
        self.function = op if rules.has_cpu_kernel(op) else decomposition_table.get(op)
        self.is_seeded = torch.Tag.nondeterministic_seeded in op.tags
        self.is_widened = op._opname in rules.WIDENED
        self.has_other_strides = op._opname in rules.OTHER_STRIDES
        self.is_plain_product = op._opname in ("mm", "bmm")
        self.is_convolution = op._opname in rules.COMPOSITES

    @functools.cached_property
    def defaults(self) -> tuple[list[Any], dict[str, Any]]:
        arguments = self.op._schema.arguments
        return (
            [each.default_value for each in arguments if not each.kwarg_only],
            {each.name: each.default_value for each in arguments if each.kwarg_only},
        )

    def __call__(
        self, arguments: list[Any], named: dict[str, Any], written: Sequence[Tensor], seed: int
    ) -> Any:
        if self.is_plain_product and (sums := product_of_halves(*arguments[:2])) is not None:
            return self.widened(
                lambda *_, out=None: delivered(sums, out), arguments, named, written
            )
        if self.reference:
            reference = self.reference
            if self.is_seeded:
                reference = functools.partial(reference, seed=seed)
            arguments = arguments + self.defaults[0][len(arguments) :]
            return self.widened(reference, arguments, self.defaults[1] | named, written)
        if not self.function:
            raise NotImplementedError("no CPU kernel")
        if self.is_seeded:
            arguments, named = self.seeded(arguments, named, seed)
        if self.is_convolution:  # as they are without cuDNN, which compiled code relies on
            arguments = [x.contiguous() if isinstance(x, Tensor) else x for x in arguments]
        if self.converting and arguments[-1] not in (False, arguments[0].dtype):
            return self.widened(self.converting, arguments, named, written)
        if self.has_other_strides or (self.is_widened and has_halves(arguments)):
            return self.widened(self.function, arguments, named, written)
        try:
            return self.function(*arguments, **named)
        except RuntimeError as error:
            is_for_type = "not implemented for" in str(error) or "Unsupported dtype" in str(error)
            if not (is_for_type and has_halves([arguments, written])):
                raise
        return self.widened(self.function, arguments, named, written)

    def seeded(self, arguments: list[Any], named: dict[str, Any], seed: int) -> tuple[Any, Any]:
        generator = torch.Generator().manual_seed(seed)
        for index, each in enumerate(self.op._schema.arguments):
            if each.name == "generator" and index < len(arguments):
                return [*arguments[:index], generator, *arguments[index + 1 :]], named
            if each.name == "generator":
                return arguments, named | {"generator": generator}
        return arguments, named

    def widened(
        self,
        function: Callable[..., Any],
        arguments: list[Any],
        named: dict[str, Any],
        written: Sequence[Tensor],
    ) -> Any:
        copies: dict[int, Tensor] = {}

        def widen(value: Any) -> Any:
            if not isinstance(value, Tensor) or value.dtype not in WIDER:
                return value
            if id(value) not in copies:
                copies[id(value)] = value.to(WIDER[value.dtype])
            return copies[id(value)]

        result = function(*mapped(widen, arguments), **{k: widen(v) for k, v in named.items()})
        originals = {id(widen(each)): each for each in written}
        for each in written:
            if widen(each) is not each:
                each.resize_(widen(each).shape).copy_(widen(each))
        if all(each is None or id(each) in originals for each in leaves(result)):
            return mapped(lambda each: originals.get(id(each)), result)
        try:
            layouts = self.op(
                *mapped(on_meta, arguments), **{k: on_meta(v) for k, v in named.items()}
            )
        except NotImplementedError:
            dtype = next(x.dtype for x in leaves(arguments) if isinstance(x, Tensor))
            return mapped(
                lambda x: x.to(dtype) if isinstance(x, Tensor) and x.is_floating_point() else x,
                result,
            )
        values = iter(leaves(result))
        return mapped(lambda layout: conformed(next(values, None), layout), layouts)


def has_halves(values: Any) -> bool:
    return any(isinstance(each, Tensor) and each.dtype in WIDER for each in leaves(values))


def product_of_halves(a: Tensor, b: Tensor) -> Tensor | None:
    """Leaves other types, and whatever is faulty or empty, to the CPU's kernel."""
    if a.dtype != b.dtype or a.dtype not in (torch.float16, torch.bfloat16):
        return None
    if a.dim() != b.dim() or a.dim() not in (2, 3) or not (a.numel() and b.numel()):
        return None
    if a.shape[:-2] != b.shape[:-2] or a.size(-1) != b.size(-2):
        return None
    if a.dim() == 2:
        return engine.multiply_halves(a, b)
    if a.numel() * b.size(-1) > MOST_PRODUCTS:
        return None
    batch = [sums for sums in map(engine.multiply_halves, a, b) if sums is not None]
    return torch.stack(batch) if len(batch) == len(a) else None


def delivered(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else out.resize_(result.shape).copy_(result)
