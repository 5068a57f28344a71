"""Decides which kind of core runs each op of a mixed kernel, and which values must cross between them."""

from collections.abc import Iterator
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.ir import Kernel, Op, OpSpec, Region, Trait, Value, Values
from ascendcore.ops.sync import BARRIERS, CUBE, VECTOR
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.timeline import Timeline

_PER_CORE = (ops.sub_vec_id, ops.core_index, ops.atomic, ops.atomic_cas)


def _is_cube_work(op: Op) -> bool:
    return op.spec is ops.dot or (op.spec is ops.scope and op.args["core"] == CUBE)


class Placement:
    """An op in a scope runs there. Outside any, effects run on the vector side and pure ops wherever they are needed.

    Control flow runs on each kind of core that has work inside it.
    """

    def __init__(self, kernel: Kernel, has_two_vector_cores: bool) -> None:
        self.steps: dict[Region, list[Op]] = {}
        """The ops of each region, with scopes inlined, and `give_turn` and `take_turn` added at their edges."""
        self.runs: dict[str, set[Op]] = {CUBE: set(), VECTOR: set()}
        self.needs: dict[str, set[Value]] = {CUBE: set(), VECTOR: set()}
        self.crossing: dict[Value, str] = {}
        """The values that are sent, with the kind of core that receives each."""
        self.region_of: dict[Value, Region] = {}
        self._has_two_vector_cores = has_two_vector_cores
        self._liveness = Liveness(kernel)
        self._homes: dict[Op, frozenset[str]] = {}
        self._aliases: dict[Value, Value] = {}
        self._sources: dict[Value, tuple[Op, int]] = {}
        self._timeline = Timeline(kernel)
        self._releases = {kind: list(self._releasing(kind)) for kind in (CUBE, VECTOR)}
        # The device may give a read outside any scope to the cube, which sees what both vector cores wrote before it.
        has_cube_work = any(map(_is_cube_work, self._timeline.ops))
        self._joins_to_read = has_two_vector_cores and has_cube_work
        self._place(kernel.body, None)
        for op, homes in self._homes.items():
            for kind in homes if not op.is_pure else ():
                self._require(op, kind)

    def resolve(self, value: Value) -> Value:
        """The value that a scope's result stands for."""
        while value in self._aliases:
            value = self._aliases[value]
        return value

    def _place(self, region: Region, scope: str | None) -> None:
        self.steps[region] = list(self._opened(region, scope))
        self.region_of |= {result: region for op in self.steps[region] for result in op.results}

    def _opened(self, region: Region, scope: str | None) -> Iterator[Op]:
        around = scope or VECTOR
        for op in region.ops:
            if op.spec is ops.scope:
                inner = op.args["core"] or scope
                steps, kind = list(self._opened(op.args["body"], inner)), inner or VECTOR
                self._aliases |= zip(op.results, op.args["body"].results, strict=True)
            else:
                homes = self._homes[op] = self._homes_of(op, scope)
                steps, kind = [op], around if around in homes or not homes or op.has(Trait.CONTROL) else min(homes)
            if scope is None and op.spec.effects.reads and self._joins_to_read:
                yield from self._turn(op, VECTOR, VECTOR)
            if kind != around:
                steps = [*self._turn(op, around, kind), *steps, *self._turn(op, kind, around)]
            yield from steps

    def _turn(self, at: Op, giver: str, taker: str) -> list[Op]:
        def step(spec: OpSpec[..., Any], home: str, **args: object) -> Op:
            op = Op(spec, args, (), at.location, at.origin)
            self._homes[op] = frozenset({home})
            return op

        may_skip = giver == taker or any(self._timeline.may_follow(at, op) for op in self._releases[taker])
        return [step(ops.give_turn, giver, receiver=taker), step(ops.take_turn, taker, sender=giver, may_skip=may_skip)]

    def _releasing(self, kind: str) -> Iterator[Op]:
        """The ops with which this kind of core might end a wait of the other."""
        every_op, definition = self._timeline.ops, self._liveness.definition

        def event(op: Op) -> object:
            source = definition(op.args["event"])
            return source.args["value"] if source and source.spec is ops.constant else None

        awaited = {event(op) for op in every_op if op.spec is ops.sync_block_wait and op.args["sender"] == kind}
        polls = any(op.spec is ops.pause for op in every_op)
        for op in every_op:
            if op.spec is ops.sync_block_set and op.args["sender"] == kind:
                if awaited and (event(op) in (None, *awaited) or None in awaited):
                    yield op
            elif op.spec is ops.sync_block_all or (polls and op.spec.effects.writes):
                yield op

    def _homes_of(self, op: Op, scope: str | None) -> frozenset[str]:
        """The kinds of core that must run `op`. It is empty for a pure op, which runs wherever it is needed."""
        self._sources |= {result: (op, k) for k, result in enumerate(op.results)}
        if op.spec in (ops.sync_block_set, ops.sync_block_wait):
            return frozenset({op.args["sender" if op.spec is ops.sync_block_set else "receiver"]})
        if op.spec is ops.sync_block_all:
            kinds = BARRIERS[op.args["mode"]]
            return frozenset({scope} if scope in kinds else kinds)
        homes = {scope} if scope else set()
        if op.has(Trait.CONTROL):
            joins = self._joins_to_read
            self._joins_to_read = joins and not any(map(self._differs_by_core, self._inputs(op)))
            for region in op.regions:
                carried = region.params[len(region.params) - len(op.carried) :]
                self._sources |= {param: (op, k) for k, param in enumerate(carried)}
                self._place(region, scope)
                homes.update(*(self._homes[step] for step in self.steps[region]))
            self._joins_to_read = joins
        return frozenset(homes or (() if op.is_pure else {VECTOR}))

    def _inputs(self, op: Op) -> Values:
        """The values that `op` needs, whichever of its results are used."""
        if op.spec is ops.while_loop:
            return tuple(op.args["condition"].results)
        if op.has(Trait.CONTROL):
            return tuple(arg for arg in op.args.values() if isinstance(arg, Value))
        return (*op.operands, *(value for region in op.regions for value in self._liveness.captures(region)))

    def _feeds(self, op: Op, k: int) -> Values:
        """The further values that the `k`th result of `op` depends on."""
        if op.has(Trait.BRANCH):
            return tuple(region.results[k] for region in op.regions)
        return (op.results[k], op.carried[k], op.args["body"].results[k]) if op.has(Trait.LOOP) else ()

    def _require(self, root: Op, root_kind: str) -> None:
        self.runs[root_kind].add(root)
        pending = [(value, root_kind) for value in self._inputs(root)]
        while pending:
            value, kind = pending.pop()
            value = self.resolve(value)
            if value in self.needs[kind] or value not in self._sources:
                continue
            self.needs[kind].add(value)
            op, k = self._sources[value]
            homes = self._homes[op]
            is_sent = bool(homes) and kind not in homes
            if kind == CUBE and (op.spec is ops.sub_vec_id or (is_sent and self._differs_by_core(value))):
                text = "the cube core needs a value here that differs between the two vector cores"
                hint = "pass it through memory, with an event, and keep sub_vec_id out of the cube's conditions"
                raise Refusal(text, code="unsupported", hint=hint).at(root.location)
            if is_sent:
                self.crossing[value] = kind
                pending.append((value, min(homes)))
            else:
                self.runs[kind].add(op)
                pending += ((each, kind) for each in (*self._inputs(op), *self._feeds(op, k)))

    def _differs_by_core(self, value: Value) -> bool:
        pending, seen = [value], set()
        while pending and self._has_two_vector_cores:
            value = self.resolve(pending.pop())
            if value in self._sources and value not in seen:
                seen.add(value)
                op, k = self._sources[value]
                if op.spec in _PER_CORE and self._homes[op] != {CUBE}:
                    return True
                pending += (*self._inputs(op), *self._feeds(op, k))
        return False
