"""Walks the statements of a lowered function."""

import itertools
from typing import Any

import numpy as np

from tl_lsp.worker.tilelang import ir

from .expressions import Expressions
from .nodes import element_of, short_name
from .sampling import Spot
from .tally import Account, Batch, Tally
from .values import UNKNOWN, Value

tirx = ir.tirx
_AHEAD = ("tma_load", "mbarrier_wait", "ptx_wait_group")
# Compilers unroll a loop while its body stays within about so many instructions.
_UNROLL_BUDGET, _MOST_UNROLLED = 128, 16
_LOOP_INSTRUCTIONS = 2
_SHORT_LOOP = 8
# A load from shared memory cannot pass a store to it, so each turn waits for its load and all that follows from it.
_WAITS_A_REWRITE = 3


class Walk:
    def __init__(self, tally: Tally, fast_math: bool, data_trips: int) -> None:
        self.pipelines: dict[float, Account] = {}
        self.met_data_loop = False
        self.longest: Any = np.zeros(1)  # the trips of the longest loop, for each sample
        self._tally, self._values, self._data_trips = tally, tally.values, data_trips
        self._expressions = Expressions(tally, fast_math)
        self._slots = itertools.count(2)

    def run(self, node: Any, spot: Spot) -> None:
        kind = type(node).__name__
        if kind == "SeqStmt":
            for statement in node.seq:
                self.run(statement, spot)
        elif kind in ("For", "While"):
            self._loop(node, spot)
        elif kind == "IfThenElse":
            self._branch(node, spot)
        elif kind == "BufferStore":
            self._store(node, spot)
        elif kind in ("Evaluate", "Bind"):
            self._expressions.visit(node.value, spot, is_index=self._expressions.is_index(node.value))
            if kind == "Bind":
                self._values.bound[node.var] = self._values.of(node.value)
        elif hasattr(node, "body"):
            self.run(node.body, spot)

    def _store(self, node: Any, spot: Spot) -> None:
        buffer = node.buffer
        self._expressions.visit(node.value, spot)
        self._expressions.visit(node.indices[-1], spot, is_index=True)
        self._tally.access(element_of(node), ir.bits_of(node.value.dtype), spot, "store")
        if "int" in str(buffer.dtype) and buffer.scope().startswith("local") and ir.constant(buffer.shape[0]) == 1:
            self._values.bound[buffer.data] = self._values.of(node.value)
            self._tally.events["ordered"] += _chases_itself(node)

    def _branch(self, node: Any, spot: Spot) -> None:
        self._expressions.visit(node.condition, spot, is_index=True)
        holds = spot.evaluate(self._values.condition(node.condition))
        for body, side in ((node.then_case, spot.where(holds)), (node.else_case, spot.where(holds == 0))):
            if body is not None and side.visits:
                self.run(body, side)

    def _loop(self, node: Any, spot: Spot) -> None:
        is_for = isinstance(node, tirx.For)
        first, extent = (self._values.of(node.min), self._values.of(node.extent)) if is_for else (UNKNOWN, UNKNOWN)
        is_unrolled = is_for and _is_unrolled(node)
        self.met_data_loop |= extent.from_data
        slot, trips = next(self._slots), self._data_trips if extent.from_data else extent.at(spot.frame)
        calls = [] if is_unrolled else [short_name(call) for call in ir.nodes_of(node.body, tirx.Call)]
        is_straight = not any("sync" in name or name.startswith(_AHEAD) for name in calls)
        inner = spot.inside(slot, first.at(spot.frame), trips, is_unrolled=is_unrolled, is_straight=is_straight)
        if not inner.visits:
            return
        if is_for:
            # A scalar that the loop set may be read after it.
            self._values.bound[node.loop_var] = Value(lambda frame: frame.get(slot, np.int64(0)))
        if is_unrolled:
            self._body(node, inner)
        elif not self._tally.in_pipeline and _runs_ahead(node.body):
            self._pipeline(node, spot, inner)
        else:
            self._serial(node, spot, inner)

    def _body(self, node: Any, inner: Spot) -> None:
        events, before = self._tally.events, self._tally.events.copy()
        self.run(node.body, inner)
        met = events - before
        if met["shared load"] and met["shared store"] and not met["loop"]:
            self._tally.add(short_waits=_WAITS_A_REWRITE * inner.visits)
        events["loop"] += bool(met["shared load"] or met["shared store"])

    def _pipeline(self, node: Any, spot: Spot, inner: Spot) -> None:
        """The producer's loop and the consumers' go round equally often, and so share an account."""
        tally, trips = self._tally, float(inner.times.mean())
        account = self.pipelines.setdefault(trips, Account(trips, float(spot.times.mean())))
        stages = ir.constant(getattr(node, "annotations", {}).get("tl_pipelined_num_stages"))
        account.stages = max(account.stages, stages or 1)
        outside, tally.account, tally.in_pipeline = tally.account, account, True
        self._serial(node, spot, inner, may_unroll=False)
        tally.account, tally.in_pipeline = outside, False

    def _serial(self, node: Any, spot: Spot, inner: Spot, *, may_unroll: bool = True) -> None:
        tally = self._tally
        before, around = tally.batch, tally.enclosing_visits
        ordered, path = tally.events["ordered"], tally.account.totals["path"]
        tally.batch, tally.enclosing_visits = Batch(), inner.visits
        self._body(node, inner)
        length = max(1, (tally.account.totals["path"] - path) / inner.visits)
        may_unroll &= tally.events["ordered"] == ordered
        together = min(_MOST_UNROLLED, max(1, _UNROLL_BUDGET / length)) if may_unroll else 1
        if may_unroll and inner.visits <= max(together, 2) * spot.visits:
            loads = tally.batch
            before = Batch(
                before.words + loads.words, max(before.depth, loads.depth), before.is_staged or loads.is_staged
            )
        else:
            tally.end_batch(max(spot.visits, inner.visits / together))
            tally.issue(inner, _LOOP_INSTRUCTIONS / together)
            if not may_unroll or len(inner.loops) == 1:
                self.longest = max(self.longest, inner.times, key=np.mean)
        tally.batch, tally.enclosing_visits = before, around


def _is_unrolled(loop: Any) -> bool:
    """TileLang cuts a vector that is too wide into a loop named `vec`, which has no mark but always unrolls."""
    if loop.kind in (tirx.ForKind.UNROLLED, tirx.ForKind.VECTORIZED):
        return True
    return loop.loop_var.name == "vec" and (ir.constant(loop.extent) or np.inf) <= _SHORT_LOOP


def _runs_ahead(body: Any) -> bool:
    """Whether a loop itself, and no long loop inside it, starts or awaits copies that go on in the background."""

    def does(root: Any) -> bool:
        return any(short_name(call).startswith(_AHEAD) for call in ir.nodes_of(root, tirx.Call))

    inner = [loop for loop in ir.nodes_of(body, tirx.For) if loop.kind == tirx.ForKind.SERIAL]
    return does(body) and not any(
        does(loop.body) for loop in inner if (ir.constant(loop.extent) or np.inf) > _SHORT_LOOP
    )


def _chases_itself(store: Any) -> bool:
    """Whether a scalar's next value is loaded from where its last one points."""
    loads = [load for load in ir.nodes_of(store.value, tirx.BufferLoad) if load.buffer.scope() == "global"]
    reads = [read for load in loads for read in ir.nodes_of(load.indices[-1], tirx.BufferLoad)]
    return any(read.buffer.data.same_as(store.buffer.data) for read in reads)
