"""Rewrites IR by cloning it, since its nodes are immutable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.ir.builder import Builder, OpenRegion, current
from ascendcore.ir.nodes import Kernel, Op, Outputs, Region, Value, Values, as_values

Rule: TypeAlias = Callable[[Op, Mapping[str, Any]], Outputs | None]
"""Builds an op's replacement, given its rewritten arguments. Returning None keeps the op."""


class Replay:
    """Clones ops into the current builder, and maps each old value to its clone."""

    def __init__(self, builder: Builder, rule: Rule | None = None, *, keeps_types: bool = True) -> None:
        self._builder = builder
        self._rule = rule
        self._keeps_types = keeps_types
        self._new: dict[Value, Value] = {}

    def __getitem__(self, value: Value) -> Value:
        return self._new.get(value, value)

    def op(self, op: Op) -> None:
        args = {name: self._argument(arg) for name, arg in op.args.items()}

        def build() -> None:
            outputs = self._rule(op, args) if self._rule else None
            self.replace(op.results, as_values(self._builder.emit(op.spec, args) if outputs is None else outputs))

        self._builder.in_place_of(op, build)

    def inline(self, region: Region, args: Sequence[Value]) -> Values:
        self.replace(region.params, args)
        for op in region.ops:
            self.op(op)
        return tuple(self[result] for result in region.results)

    def region(self, region: Region) -> Region:
        with self._builder.inside(OpenRegion((param.type for param in region.params), region.runs)) as opened:
            return opened.close(self.inline(region, opened.params))

    def replace(self, olds: Values, news: Sequence[Value]) -> None:
        if self._keeps_types and [old.type for old in olds] != [new.type for new in news]:
            was, now = (", ".join(str(value.type) for value in values) for values in (olds, news))
            raise Refusal(f"a rewrite gave ({now}) in place of ({was})")
        for old, new in zip(olds, news, strict=True):
            self._new[old] = new
            if name := self._builder.names.get(old):
                self._builder.name(new, name)

    def _argument(self, arg: Any) -> Any:
        if isinstance(arg, Value):
            return self[arg]
        if isinstance(arg, Region):
            return self.region(arg)
        return tuple(map(self._argument, arg)) if isinstance(arg, tuple) and as_values(arg) else arg


def inline(region: Region, *args: Value) -> Values:
    """Add the ops of `region` to the current one, with `args` for its parameters."""
    return Replay(current()).inline(region, args)


def rewrite(kernel: Kernel, rule: Rule) -> Kernel:
    """`kernel`, with each op replaced by what `rule(op, args)` builds. Where it gives None, the op stays."""
    builder = Builder(kernel.location, kernel)
    body = Replay(builder, rule).region(kernel.body)
    return attrs.evolve(kernel, body=body, names=builder.names)
