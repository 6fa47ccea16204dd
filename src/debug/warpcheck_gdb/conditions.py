"""Compiles a breakpoint's condition for ../condition.c, using gdb's agent-expression compiler."""

import itertools
import re
import struct
from contextlib import suppress

import gdb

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
    "from_float",
    "from_integer",
    "round",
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
    "float_add",
    "float_sub",
    "float_mul",
    "float_div",
    "float_equal",
    "float_less",
    "float_at_most",
]
_INSTRUCTION = re.compile(r"^ *(\d+)  ([a-z_]+)(\d*)(?: (-?\d+))?$", re.MULTILINE)


_TOKEN = re.compile(
    r"""(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*|[\w$]+|->|<<|>>|\+\+|--|&&|\|\||[-+*/%&|^=!<>]=|\S"""
)
_LEVELS = [
    ["||"],
    ["&&"],
    ["|"],
    ["^"],
    ["&"],
    ["==", "!="],
    ["<", ">", "<=", ">="],
    ["<<", ">>"],
    ["+", "-"],
    ["*", "/", "%"],
]
_ON_FLOATS = {
    "+": ["float_add"],
    "-": ["float_sub"],
    "*": ["float_mul"],
    "/": ["float_div"],
    "==": ["float_equal"],
    "!=": ["float_equal", "log_not"],
    "<": ["float_less"],
    "<=": ["float_at_most"],
    ">": ["swap", "float_less"],
    ">=": ["swap", "float_at_most"],
}
_FORMATS = {"_Float16": 0, "__bf16": 1, "float": 2, "double": 3}

Code = list[tuple[str, int]]  # a jump's operand counts from the jump


def _split(expression: str) -> tuple[str, str, str] | None:
    """At the binary operator that is applied last. Raises if that cannot be told."""
    found, depth, follows_operand = {}, 0, False
    for token in _TOKEN.finditer(expression):
        text = token[0]
        depth += (text in "([") - (text in ")]")
        if text in "\"'{}@" or text in ("++", "--") or re.fullmatch(r"[-+*/%&|^]?=", text):
            raise ValueError(text)
        if not depth and text in "?,":
            raise ValueError(text)
        for level, operators in enumerate(_LEVELS):
            if not depth and follows_operand and text in operators:
                found[level] = (expression[: token.start()], text, expression[token.end() :])
        follows_operand = bool(re.match(r"[\w$)\]]|\.\d", text))
    return found[min(found)] if found else None


def _is_reference(expression: str) -> bool:
    return attempt(f"ptype {expression}").rstrip().endswith("&")


def _through_references(expression: str) -> str:
    """gdb's compiler takes a reference to a scalar for the address that it holds."""

    def dereferenced(match: re.Match[str]) -> str:
        target = attempt(f"ptype {match[0]}").strip().removeprefix("type = ")
        if not target.endswith("&"):
            return match[0]
        return match[0] if "{" in target else f"(*({target.rstrip('&')}*) {match[0]})"

    return re.sub(r"(?<![.>\w$])[A-Za-z_]\w*(?:(?:\.|->|::)\w+)*", dereferenced, expression)


def _type_of(expression: str) -> gdb.Type:
    """Without evaluating it. Half of a cast, say, is refused."""
    if not attempt(f"whatis sizeof(({expression}) + 0)"):
        raise ValueError(expression)
    plain = f"({expression}) + 0" if _is_reference(expression) else expression
    return gdb.parse_and_eval(f"(__typeof__({plain})) 0").type.strip_typedefs()


def _plain(*names: str) -> Code:
    return [(name, 0) for name in names]


def _compile_by_gdb(expression: str) -> Code:
    listing = _INSTRUCTION.findall(attempt(f"maint agent-eval {_through_references(expression)}"))
    if not listing:
        raise ValueError(expression)
    index_of = {int(offset): index for index, (offset, *_) in enumerate(listing)}
    code = []
    for index, (_, name, bits, text) in enumerate(listing[:-1]):
        operand = int(text or 0)
        if name not in _OPCODES or (name == "reg" and operand != RECORD_REGISTER):
            raise ValueError(name)
        if name == "ref":
            operand = int(bits) // 8
        elif name.endswith("goto"):
            operand = index_of[operand] - index
        code.append((name, operand))
    return code


def _format_of(kind: gdb.Type) -> int:
    return _FORMATS[str(kind.unqualified())]


def _as_float(expression: str, wanted: gdb.Type) -> Code:
    """As gdb converts it for an operation on that type."""
    kind = _type_of(expression)
    if kind.code == gdb.TYPE_CODE_FLT:
        return _compile_float(expression, kind)
    if wanted.sizeof < 4 and not re.fullmatch(r"\s*-?\d{1,2}\s*", expression):
        raise ValueError(expression)
    rounding = _plain("round") if wanted.sizeof == 4 else []
    return [*_compile(expression), ("from_integer", kind.is_signed), *rounding]


def _compile_on_floats(left: str, operator: str, right: str) -> Code:
    kinds = [_type_of(f"({each}) + 0") for each in (left, right)]
    floats = [kind for kind in kinds if kind.code == gdb.TYPE_CODE_FLT]
    widest = max(floats, key=lambda kind: kind.sizeof)
    return [*_as_float(left, widest), *_as_float(right, widest), *_plain(*_ON_FLOATS[operator])]


def _compile_float(expression: str, kind: gdb.Type) -> Code:
    text = expression.strip()
    if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?[fF]?", text):
        return [
            ("const", struct.unpack("<Q", struct.pack("<d", float(gdb.parse_and_eval(text))))[0])
        ]
    if parts := _split(text):
        if kind.sizeof < 4:
            raise ValueError(text)
        return [*_compile_on_floats(*parts), *(_plain("round") if kind.sizeof == 4 else [])]
    if text.startswith("-"):
        return [*_compile_float(text[1:], kind), ("const", 1 << 63), ("bit_xor", 0)]
    if inner := _in_parentheses(text):
        return _compile_float(inner, kind)
    if text.startswith("(") and not text.startswith("(*"):
        raise ValueError("a cast")
    return [*_compile_by_gdb(f"&({text})"), ("ref", kind.sizeof), ("from_float", _format_of(kind))]


def _in_parentheses(text: str) -> str:
    depths = list(itertools.accumulate((each == "(") - (each == ")") for each in text))
    return text[1:-1] if text.startswith("(") and all(depths[:-1]) else ""


def _compile_test(expression: str) -> Code:
    if _type_of(expression).code == gdb.TYPE_CODE_FLT:
        return _compile(f"({expression}) != 0")
    return [*_compile(expression), *_plain("log_not", "log_not")]


def _compile(expression: str) -> Code:
    """For an integer. Raises if it needs calls or anything else that the engine leaves to gdb."""
    text = expression.strip()
    with suppress(ValueError, KeyError):
        return _compile_by_gdb(text)
    parts = _split(text)
    if parts and parts[1] in ("&&", "||"):
        rest = [("pop", 0), *_compile_test(parts[2])]
        settled = _plain("dup", "log_not") if parts[1] == "&&" else _plain("dup")
        return [*_compile_test(parts[0]), *settled, ("if_goto", len(rest) + 1), *rest]
    if parts:
        return _compile_on_floats(*parts)
    if text.startswith("!"):
        return [*_compile_test(text[1:]), ("log_not", 0)]
    if inner := _in_parentheses(text):
        return _compile(inner)
    raise ValueError(text)


def _conjuncts(condition: str) -> list[str]:
    with suppress(ValueError):
        if (parts := _split(condition)) and parts[1] == "&&":
            return [*_conjuncts(parts[0]), parts[2]]
    return [condition]


def compile_filter(condition: str) -> list[int]:
    """Code that fails only for threads that the condition would, at the current pc."""
    code: Code = []
    for part in _conjuncts(condition):
        try:
            code += [*_compile_test(part), ("end", 0)]
        except (ValueError, KeyError, gdb.error):
            # Something that may have an effect must be evaluated whatever follows it.
            if "$" in part:
                break
    return [
        word
        for index, (name, operand) in enumerate(code)
        for word in (_OPCODES.index(name), operand + index * name.endswith("goto"))
    ]
