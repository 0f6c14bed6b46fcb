"""How many instructions an operation comes to, for one element."""

import math
import re
from typing import Any, NamedTuple

from tl_lsp.worker.tilelang import ir


class Cost(NamedTuple):
    instructions: float
    special: float = 0  # of those, on the special-function unit
    branches: float = 0  # on NVIDIA, round the code for rare operands


# Precise, then under fast math. Round figures for what CUDA's math library expands to.
_FUNCTIONS = {
    "exp2": (Cost(4, 1), Cost(1, 1)),
    "exp": (Cost(8, 1), Cost(2, 1)),
    "exp10": (Cost(8, 1), Cost(2, 1)),
    "log": (Cost(20), Cost(2, 1)),
    "log2": (Cost(20), Cost(1, 1)),
    "log10": (Cost(20), Cost(2, 1)),
    "log1p": (Cost(25), Cost(25)),
    "rsqrt": (Cost(4, 1), Cost(1, 1)),
    "sqrt": (Cost(8, 1, 1), Cost(1, 1)),
    "divide": (Cost(10, 1, 1), Cost(2, 1)),
    "sigmoid": (Cost(18, 2, 1), Cost(4, 2)),
    "tanh": (Cost(16, 2), Cost(1, 1)),
    "erf": (Cost(22, 1), Cost(20, 1)),
    "sin": (Cost(24), Cost(2, 1)),
    "cos": (Cost(24), Cost(2, 1)),
    "tan": (Cost(30, 1), Cost(5, 3)),
    "pow": (Cost(50, 2), Cost(3, 2)),
}
_FREE = re.compile(r"reinterpret|abs|likely|type_annotation|init|prefetch|assume|byte_offset")
_ARITHMETIC = frozenset({"Add", "Sub", "Mul", "Min", "Max"})
_TESTS = frozenset({"EQ", "NE", "LT", "LE", "GT", "GE", "Select"})
_DIVISIONS = frozenset({"Div", "Mod", "FloorDiv", "FloorMod"})
FREE, ONE = Cost(0), Cost(1)


def call_cost(name: str, fast_math: bool) -> Cost:
    plain = name.removeprefix("__").removeprefix("ieee_")
    if costs := _FUNCTIONS.get(plain) or _FUNCTIONS.get(plain.removesuffix("f")):
        return costs[fast_math or name.startswith("__")]
    return FREE if _FREE.search(name) else ONE


def operator_cost(node: Any, kind: str, fast_math: bool, *, is_index: bool) -> Cost:
    """Index arithmetic is free: in unrolled code it folds into offsets, and the rest leaves the loops."""
    if kind == "Cast":
        return _cast_cost(str(node.value.dtype), str(node.dtype))
    if kind in _TESTS:
        return ONE
    if kind in _DIVISIONS:
        if "float" in str(node.dtype):
            return ONE if _becomes_a_product(node.b, fast_math) else _FUNCTIONS["divide"][fast_math]
        divisor = ir.constant(node.b)
        if divisor is None:
            return Cost(12, 1)
        return Cost(3) if divisor & (divisor - 1) else FREE if is_index else ONE
    if kind not in _ARITHMETIC or is_index:
        return FREE
    if kind in ("Add", "Sub") and "Mul" in (type(node.a).__name__, type(node.b).__name__):
        return FREE  # fused
    return Cost(0.5) if "float16x" in str(node.dtype) else Cost(2) if "float64" in str(node.dtype) else ONE


def _becomes_a_product(divisor: Any, fast_math: bool) -> bool:
    """Fast math takes the reciprocal of a shared divisor once. Precise math may only where that is exact."""
    if fast_math:
        return isinstance(divisor, (ir.tirx.Broadcast, ir.tirx.FloatImm))
    scalar = divisor.value if isinstance(divisor, ir.tirx.Broadcast) else divisor
    return isinstance(scalar, ir.tirx.FloatImm) and abs(math.frexp(scalar.value)[0]) == 0.5


def _cast_cost(source: str, target: str) -> Cost:
    if "float" not in source + target:
        return FREE
    if ("float" in source) != ("float" in target):
        return Cost(1, 1)
    return Cost(0.5) if "32x" in source else ONE
