"""Tallies the instructions of one expression."""

from typing import Any

from tl_lsp.worker.tilelang import ir

from . import costs
from .intrinsics import handler_of
from .nodes import children, element_of, lanes_of, pointer, short_name
from .sampling import Spot
from .tally import Tally
from .values import Array, combine

_WORTH_SHARING = 4  # instructions


class Expressions:
    def __init__(self, tally: Tally, fast_math: bool) -> None:
        self._tally, self._values, self._fast_math = tally, tally.values, fast_math

    def visit(self, node: Any, spot: Spot, *, is_index: bool = False) -> None:
        kind = type(node).__name__
        if kind == "BufferLoad":
            self.visit(node.indices[-1], spot, is_index=True)
            self._tally.access(element_of(node), ir.bits_of(node.dtype), spot, "load")
        elif kind == "Call":
            self._call(node, spot, is_index)
        elif parts := children(node, kind):
            self._charge(costs.operator_cost(node, kind, self._fast_math, is_index=is_index), node, spot)
            self._visit_all(parts, spot, is_index)

    def is_index(self, node: Any) -> bool:
        return "int" in str(node.dtype) and not self._values.of(node).from_data

    def _visit_all(self, nodes: list[Any], spot: Spot, is_index: bool = False) -> None:
        for node in nodes:
            if isinstance(node, ir.tirx.PrimExpr) and not pointer(node):
                self.visit(node, spot, is_index=is_index or self.is_index(node))

    def _call(self, call: Any, spot: Spot, is_index: bool) -> None:
        name, arguments = short_name(call), list(call.args)
        if "extern" in name:
            name, arguments = str(arguments[0].value), arguments[1:]
        if name == "if_then_else":
            self.visit(arguments[0], spot, is_index=True)
            self._charge(costs.ONE, call, spot)
            self.visit(arguments[1], spot.where(spot.evaluate(self._values.condition(arguments[0]))), is_index=is_index)
            self.visit(arguments[2], spot, is_index=is_index)
        elif handler := handler_of(name):
            handler(self._tally, name, arguments, spot)
            self._visit_all([each for each in arguments if "float" in str(getattr(each, "dtype", ""))], spot)
        else:
            self._charge(costs.FREE if is_index else costs.call_cost(name, self._fast_math), call, spot)
            self._visit_all(arguments, spot, is_index)

    def _charge(self, cost: costs.Cost, node: Any, spot: Spot) -> None:
        if cost.instructions:
            times = lanes_of(node) * (self._fresh_share(node, spot) if cost.instructions >= _WORTH_SHARING else 1)
            self._tally.issue(spot, cost.instructions * times)
            self._tally.add(special=cost.special * times * spot.warp_visits * spot.warp_size)
            self._tally.add(branches=cost.branches * times * spot.visits)

    def _fresh_share(self, node: Any, spot: Spot) -> float:
        """Unrolled code computes a function of the same elements once, such as a row's scale."""
        loads = ir.nodes_of(node, ir.tirx.BufferLoad)
        if not loads or any(ir.constant(load.buffer.shape[0]) == 1 or "_cast" in load.buffer.name for load in loads):
            return 1  # a temporary holds another value each time
        places = (self._values.of(load.indices[-1]) for load in loads)
        return spot.fresh_share(combine(_fingerprint, *places), only_marked=True)


def _fingerprint(*indices: Array) -> Array:
    return sum(index * 4099**position for position, index in enumerate(indices[:4]))
