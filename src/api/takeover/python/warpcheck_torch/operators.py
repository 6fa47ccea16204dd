"""One call of an operator, from its CUDA tensors to the host's kernel and back."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import engine, gaps, rules
from .engine import INDEXED, READ, WRITTEN, Operand
from .host import HostKernel, leaves, mapped

KEYS = torch._C.DispatchKey
CPU_KEYS = torch._C.DispatchKeySet(KEYS.CPU)
# What the program has turned on is not meant for the host's kernels.
EXCLUDED_KEYS = functools.reduce(
    torch._C.DispatchKeySet.add,
    [KEYS.AutocastCPU, KEYS.Python, KEYS.PythonTLSSnapshot, KEYS.AutogradFunctionality],
    torch._C.DispatchKeySet(KEYS.ADInplaceOrView),
)
RANDOM_STEP = 4  # an offset must be a multiple of this


def hidden_from_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    """Under torch.compile, Python code that runs eagerly would be compiled in its turn."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def in_plain_state(function: Callable[..., Any], *arguments: Any) -> Any:
    with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(EXCLUDED_KEYS):
        return function(*arguments)


class Operator:
    """What is the same for each call. Most are never called, so it is worked out late."""

    def __init__(self, op: Any) -> None:
        self.op = op

    def kernel(self) -> Callable[..., Any]:
        @hidden_from_dynamo
        def kernel(*arguments: Any, **named: Any) -> Any:
            return in_plain_state(self.call, arguments, named)

        return kernel

    def prepare(self) -> None:
        op, name = self.op, self.op._opname
        self.name = op._schema.name.encode()
        self.uses = {each.name: self.use_of(each) for each in op._schema.arguments}
        if name in rules.INDEXING:
            self.uses[next(iter(self.uses))] |= INDEXED
        self.is_pointwise = torch.Tag.pointwise in op.tags
        self.needs_one_device = self.is_pointwise or name in rules.PRODUCTS or name == "cat"
        self.waits = name != "index" and bool(
            {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags)
        )
        # PyTorch turns a number that it had wrapped in a tensor back into a number.
        takes_numbers = torch._C._should_allow_numbers_as_tensors(name)
        self.tensors = {
            each.name
            for each in op._schema.arguments
            if str(each.type) == "Tensor" and not takes_numbers
        }
        self.on_host = HostKernel(op)

    def use_of(self, argument: Any) -> int:
        name = self.op._opname
        if argument.name in rules.UNDECLARED_WRITES.get(name, ()):
            return READ | WRITTEN
        if not (argument.alias_info and argument.alias_info.is_write):
            return READ
        return WRITTEN if argument.is_out or name in rules.OVERWRITING else READ | WRITTEN

    def call(self, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
        if not hasattr(self, "on_host"):
            self.prepare()
        call = Call(self, arguments, named)
        previous = torch._C._cuda_exchangeDevice(call.device.index)
        try:
            stream = torch._C._cuda_getCurrentRawStream(call.device.index)
            return (
                call.capture(stream) if engine.await_turn(self.name, stream) else call.run(stream)
            )
        finally:
            torch._C._cuda_maybeExchangeDevice(previous)


class Call:
    def __init__(self, operator: Operator, arguments: Sequence[Any], named: dict[str, Any]) -> None:
        self.operator = operator
        self.name = operator.name
        self.by_tensor: dict[int, Operand] = {}
        self.generator: Any = None
        self.device: Any = None
        self.arguments = [self.bind(*pair) for pair in zip(operator.uses, arguments, strict=False)]
        self.named = {name: self.bind(name, value) for name, value in named.items()}
        self.operands = list(self.by_tensor.values())
        self.written = [each for each in self.operands if each.use & WRITTEN]
        if self.operands:
            self.device = (self.written or self.operands)[0].tensor.device
        elif self.device is None or self.device.index is None:
            self.device = torch.device("cuda", torch._C._cuda_getDevice())
        if operator.needs_one_device:
            self.check_devices()

    def bind(self, name: str, value: Any) -> Any:
        if isinstance(value, Tensor):
            if not value.is_cuda:
                return value
            if id(value) not in self.by_tensor:
                self.by_tensor[id(value)] = Operand(value, 0)
            self.by_tensor[id(value)].use |= self.operator.uses[name]
            return self.by_tensor[id(value)]
        if isinstance(value, list):
            return [self.bind(name, each) for each in value]
        if isinstance(value, torch.device):
            self.device = value
            return engine.HOST
        if isinstance(value, torch.Generator):
            self.generator = value
            return None
        if name in self.operator.tensors and isinstance(value, int | float | complex):
            return Number(value)
        return value

    def check_devices(self) -> None:
        """The host's kernel would accept what CUDA's does not."""
        for each in leaves([self.arguments, list(self.named.values())]):
            is_stray = isinstance(each, Tensor) and each.dim() and each.numel()
            tensor = each if is_stray else each.tensor if isinstance(each, Operand) else None
            if tensor is not None and tensor.device != self.device:
                raise RuntimeError(
                    "Expected all tensors to be on the same device, but found at least two "
                    f"devices, {self.device} and {tensor.device}!"
                )

    def arguments_with(self, tensors: Sequence[Tensor]) -> tuple[list[Any], dict[str, Any]]:
        """With these in place of the operands."""
        places = dict(zip(self.operands, tensors, strict=True))

        def place(value: Any) -> Any:
            if type(value) is Number:
                return torch.tensor(value.value, dtype=torch.result_type(tensors[0], value.value))
            return places[value] if type(value) is Operand else value

        return mapped(place, self.arguments), {k: mapped(place, v) for k, v in self.named.items()}

    def compute(self, hosts: Sequence[Tensor], seed: int) -> Any:
        written = [x for x, each in zip(hosts, self.operands, strict=True) if each.use & WRITTEN]
        try:
            result = self.operator.on_host(*self.arguments_with(hosts), written, seed)
            if any(
                isinstance(x, Tensor)
                and (x.layout != torch.strided or x.is_quantized or x.is_nested)
                for x in leaves(result)
            ):
                raise NotImplementedError("a sparse, nested or quantized result")
            return result
        except NotImplementedError as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            engine.refuse(
                f"{self.name.decode()} cannot run without a GPU ({cause}); check the program on "
                "one, with --engine gpu"
            )
            raise NotImplementedError(
                f"warpcheck cannot run {self.name.decode()}: {cause}"
            ) from None

    def next_seed(self) -> int:
        """The CUDA generator's state decides the numbers, so seeding and restoring it work."""
        if not self.operator.on_host.is_seeded:
            return 0
        if not self.operator.on_host.reference:
            note_random_numbers()
        generator = self.generator or torch.cuda.default_generators[self.device.index]
        if generator.device.type != "cuda":
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        offset = generator.get_offset()
        generator.set_offset(offset + RANDOM_STEP)
        return abs(hash((generator.initial_seed(), offset)))

    def evaluate(self, seed: int) -> tuple[Any, dict[int, Tensor]]:
        """Gives the result, and the unwritten elements of what it made or changed, by identity."""
        engine.open_operands(self.name, self.operands)
        self.source = next((each.first_gap for each in self.operands if each.first_gap), 0)

        def outcome(result: Any, hosts: Sequence[Tensor]) -> list[Any]:
            pairs = zip(hosts, self.operands, strict=True)
            return leaves(result) + [host for host, each in pairs if each.use & WRITTEN]

        found: list[Tensor | None] | None = []
        if self.source:
            found = gaps.follow(
                self.operands,
                lambda hosts: outcome(self.compute(hosts, seed), hosts),
                self.operator.is_pointwise,
            )
        if found is None:
            engine.report_gap(self.name, self.source)
        try:
            result = self.compute([each.host for each in self.operands], seed)
        except RuntimeError as error:
            if "not resizable" not in str(error):
                raise
            for each in self.written:
                each.host, each.is_in_place = each.host.clone(), False
            result = self.compute([each.host for each in self.operands], seed)
        made = outcome(result, [each.host for each in self.operands]) if found else []
        pairs = zip(made, found or [], strict=False)
        return result, {id(x): mask for x, mask in pairs if mask is not None and mask.any()}

    def deliver(
        self, stream: int, outputs: Sequence[tuple[Operand, Tensor]], unwritten: dict[int, Tensor]
    ) -> None:
        """Stores new tensors, and tells the checkers of the whole call."""
        fresh = [operand for operand, _ in outputs]
        if fresh:
            engine.open_operands(self.name, fresh)
        for operand, value in outputs:
            operand.host.copy_(value)
        engine.finish(self.name, stream, self.operands + fresh, self.operator.waits)
        for operand, value in [*outputs, *((x, x.host) for x in self.written)] if unwritten else ():
            if id(value) in unwritten and operand.is_in_place:
                engine.add_gaps(self.name, operand, unwritten[id(value)], self.source)

    def place(self, result: Any, hosts: Sequence[Tensor]) -> tuple[Any, list[tuple[Operand, Any]]]:
        """Gives the result as CUDA tensors, and those that are new or resized with their values."""
        outputs, originals = [], {}
        for operand, host in zip(self.operands, hosts, strict=True):
            if not operand.use & WRITTEN:
                continue
            originals[id(host)] = operand.tensor
            if host.shape != operand.shape:
                operand.tensor.resize_(host.shape)
                outputs.append((Operand(operand.tensor, WRITTEN), host))
                self.written.remove(operand)

        def on_device(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value
            if id(value) in originals:
                return originals[id(value)]
            tensor = torch.empty_like(value, device=self.device)
            outputs.append((Operand(tensor, WRITTEN), value))
            return tensor

        return mapped(on_device, result), outputs

    def run(self, stream: int) -> Any:
        result, unwritten = self.evaluate(self.next_seed())
        result, outputs = self.place(result, [each.host for each in self.operands])
        self.deliver(stream, outputs, unwritten)
        return result

    def capture(self, stream: int) -> Any:
        """Only the results' layouts are worked out now. The graph keeps none of the tensors."""
        engine.open_operands(self.name, self.operands)
        metas = [each.like("meta") for each in self.operands]
        arguments, named = self.arguments_with(metas)
        named = {k: "meta" if isinstance(v, torch.device) else v for k, v in named.items()}
        layouts = self.operator.op(*arguments, **named)
        result, outputs = self.place(layouts, metas)
        # Where each output's value will be: among the results, or else among the operands.
        order = {id(each): index for index, each in enumerate(leaves(layouts) + metas)}
        targets = [(operand, order[id(layout)]) for operand, layout in outputs]
        generator = self.generator or torch.cuda.default_generators[self.device.index]
        seeds = (
            abs(hash((key, count)))
            for key in [(generator.initial_seed(), len(engine.replays))]
            for count in itertools.count()
        )
        for each in self.operands + [operand for operand, _ in targets]:
            del each.tensor
        self.arguments = mapped(lambda x: x.clone() if isinstance(x, Tensor) else x, self.arguments)
        engine.capture(self.name, stream, lambda: in_plain_state(self.replay, targets, next(seeds)))
        return result

    def replay(self, targets: Sequence[tuple[Operand, int]], seed: int) -> None:
        try:
            result, unwritten = self.evaluate(seed)
            values = leaves(result) + [each.host for each in self.operands]
            self.deliver(0, [(operand, values[index]) for operand, index in targets], unwritten)
        except Exception as error:  # nothing could catch it
            engine.refuse(f"{self.name.decode()} failed in a graph: {error}")


class Number:
    def __init__(self, value: complex) -> None:
        self.value = value


@functools.cache
def note_random_numbers() -> None:
    engine.note("PyTorch's random numbers were drawn on the host, so they differed from a GPU's")


copy_on_host = Operator(torch.ops.aten.copy_.default)


@hidden_from_dynamo
def copy(target: Tensor, source: Tensor, non_blocking: bool = False) -> Any:
    return in_plain_state(copy_plainly, target, source, non_blocking)


def copy_plainly(target: Tensor, source: Any, non_blocking: bool) -> Any:
    """PyTorch needs a kernel only between CUDA tensors whose bytes differ."""

    def form(x: Tensor) -> object:
        return x.dtype, x.shape, x.is_conj(), x.is_neg(), x.is_contiguous()

    if not isinstance(source, Tensor):
        return target.fill_(source)
    is_bytewise = form(target) == form(source) and target.is_contiguous()
    if target.is_cuda and source.is_cuda and not is_bytewise:
        return copy_on_host.call((target, source), {})
    return copy_on_host.op.redispatch(CPU_KEYS, target, source, non_blocking)


hidden_from_dynamo(in_plain_state)
