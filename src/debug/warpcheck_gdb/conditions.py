"""Compiles a breakpoint's condition for ../condition.c, using gdb's agent-expression compiler."""

import re

from .protocol import RECORD_REGISTER
from .util import attempt

_OPCODES = [
    "const",
    "reg",
    "dup",
    "goto",
    "end",
    "pop",
    "if_goto",
    "ref",
    "ext",
    "zero_ext",
    "log_not",
    "bit_not",
    "swap",
    "add",
    "sub",
    "mul",
    "div_signed",
    "div_unsigned",
    "rem_signed",
    "rem_unsigned",
    "lsh",
    "rsh_signed",
    "rsh_unsigned",
    "bit_and",
    "bit_or",
    "bit_xor",
    "equal",
    "less_signed",
    "less_unsigned",
]
_INSTRUCTION = re.compile(r"^ *(\d+)  ([a-z_]+)(\d*)(?: (-?\d+))?$", re.MULTILINE)


def _conjuncts(condition: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for token in re.finditer(r"""&&|\|\||[][(){}?,"']|(?<![=!<>])=(?!=)""", condition):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] in "\"'" or (not depth and token[0] in ("||", "?", ",", "=")):
            return [condition]
        if not depth and token[0] == "&&":
            parts.append(condition[start : token.start()])
            start = token.end()
    return [*parts, condition[start:]]


def _compile(expression: str, origin: int) -> list[int]:
    """Raises if it needs floats, calls or anything else that the engine leaves to gdb."""
    listing = _INSTRUCTION.findall(attempt(f"maint agent-eval {expression}"))
    if not listing:
        raise ValueError(expression)
    index_of = {int(offset): origin + index for index, (offset, *_) in enumerate(listing)}
    code = []
    for _, name, bits, text in listing:
        operand = int(text or 0)
        if name == "reg" and operand != RECORD_REGISTER:
            raise ValueError(name)
        if name == "ref":
            operand = int(bits) // 8
        elif name.endswith("goto"):
            operand = index_of[operand]
        code += [_OPCODES.index(name), operand]
    return code


def compile_filter(condition: str) -> list[int]:
    """Code that fails only for threads that the condition would, at the current pc."""
    code: list[int] = []
    for part in _conjuncts(condition):
        try:
            code += _compile(part, len(code) // 2)
        except (ValueError, KeyError):
            # Something that may have an effect must be evaluated whatever follows it.
            if "$" in part:
                break
    return code
