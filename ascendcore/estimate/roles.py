"""What each value of a kernel is for, which decides whether it takes memory in the unified buffer."""

import collections
from collections.abc import Iterator

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Trait, Value, Values
from ascendcore.passes.affine import AffineAnalysis, Lanes
from ascendcore.passes.liveness import Liveness

_LANEWISE = Trait.VIEW | Trait.ELEMENTWISE
_ADDRESSING = ("buffer", "offsets", "mask", "other")


def _is_carrier(op: Op) -> bool:
    """The copies to and from the cube transpose and convert on their way."""
    return op.has(Trait.VIEW) or op.spec in (ops.cast, ops.cast_toward_zero, ops.cast_saturating)


def _flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each value that control flow hands on, with the value that it becomes."""
    carried = op.carried
    for name, region in op.args.items():
        if region in op.regions:
            params = region.params[len(region.params) - len(carried) :]
            yield from zip(carried, params, strict=True)
            if carried:
                yield from zip(op.args["body"].results, params, strict=True)
            if name != "condition":
                yield from zip(region.results, op.results, strict=True)


class Roles:
    def __init__(self, kernel: Kernel) -> None:
        self._definition = Liveness(kernel).definition
        every_op = list(kernel.body.walk())
        self._becomes: dict[Value, list[Value]] = collections.defaultdict(list)
        self._comes_from: dict[Value, list[Value]] = collections.defaultdict(list)
        for op in every_op:
            for source, target in _flows(op) if op.has(Trait.CONTROL) else ():
                self._becomes[source].append(target)
                self._comes_from[target].append(source)
        self.inputs = {op: self._inputs(op) for op in every_op}
        """The values that each op reads. An access reads only what is not affine in its addresses and mask."""
        working = [op for op in every_op if not op.has(_LANEWISE) and op.spec is not ops.compile_hint]
        self.needed = self._feeding([value for op in working for value in self._used(op, self.inputs[op])])
        """The values that exist on the device at all."""
        self.data = self._feeding([value for op in working for value in self._used(op, self._payload(op))])
        """Those of them that are more than addresses and masks."""
        self.on_cube = self._on_cube(every_op)
        """The products, and the operands that go straight from global memory to the cube."""

    def _used(self, op: Op, inputs: Values) -> Values:
        return () if op.has(Trait.CONTROL) else inputs

    def _payload(self, op: Op) -> Values:
        if not op.has(Trait.ACCESS):
            return op.operands
        return tuple(arg for name, arg in op.args.items() if isinstance(arg, Value) and name not in _ADDRESSING)

    def _inputs(self, op: Op) -> Values:
        if not op.has(Trait.ACCESS) or not op.args["offsets"].rank:
            return op.operands
        analysis = AffineAnalysis(op.args["offsets"].shape, self._definition)
        opaque = [symbol.key for symbol in analysis.form(op.args["offsets"]).base.symbols()]
        opaque += analysis.box(op.args["mask"]).rest
        tiles = (self._before_widening(lanes.value) for lanes in opaque if isinstance(lanes, Lanes))
        return (op.args["buffer"], *self._payload(op), *tiles, *filter(None, [op.args.get("other")]))

    def _before_widening(self, index: Value) -> Value:
        """Offsets are int64 in the IR, but the device keeps an index as it was."""
        op = self._definition(index)
        return op.args["tile"] if op and op.spec is ops.cast and op.args["tile"].dtype.is_int else index

    def _feeding(self, pending: list[Value]) -> set[Value]:
        """These values, and those that they are computed from lane by lane."""
        found = set()
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                op = self._definition(value)
                pending += op.operands if op and op.has(_LANEWISE) else self._comes_from[value]
        return found

    def _on_cube(self, every_op: list[Op]) -> set[Value]:
        users: dict[Value, list[Op]] = collections.defaultdict(list)
        for op in every_op:
            for value in op.operands if not op.has(Trait.CONTROL) and op.spec is not ops.compile_hint else ():
                users[value].append(op)

        def ends_in(value: Value, *specs: object) -> bool:
            return not self._becomes[value] and all(
                user.spec in specs or (_is_carrier(user) and ends_in(user.result, *specs)) for user in users[value]
            )

        loaded = [op.result for op in every_op if op.spec is ops.load and ends_in(op.result, ops.dot)]
        pending, found = [op.result for op in every_op if op.spec is ops.dot] + loaded, set()
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                pending += self._becomes[value]
                moves = (user.result for user in users[value] if _is_carrier(user))
                pending += (result for result in moves if ends_in(result, ops.dot, ops.store, ops.atomic))
        return found
