"""Splits a mixed kernel into a cube program and a vector program, under one branch on the core."""

import functools
from collections.abc import Sequence

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Region, Trait, Value, Values
from ascendcore.ir.builder import Builder, OpenRegion
from ascendcore.ir.rewrite import Replay
from ascendcore.ops.sync import CUBE, VECTOR
from ascendcore.passes.placement import Placement

_EVENTS = (ops.sync_block_set, ops.sync_block_wait)


def count_vector_cores(kernel: Kernel) -> Kernel:
    """A kernel that asks for `sub_vec_id` has two, even if nothing reads the answer."""
    asks = any(op.spec is ops.sub_vec_id for op in kernel.body.walk())
    return attrs.evolve(kernel, cores=(0, 1)) if asks else kernel


def split_cores(kernel: Kernel) -> Kernel:
    """A kernel with no waits and one vector core is left alone, since its source order is a valid schedule."""
    has_two_vector_cores = 1 in kernel.cores
    specs = {op.spec for op in kernel.body.walk()}
    waits = {*_EVENTS, ops.sync_block_all, *([ops.pause] if ops.scope in specs else [])}
    if not has_two_vector_cores and specs.isdisjoint(waits):
        return kernel
    placement, builder = Placement(kernel, has_two_vector_cores), Builder(kernel.location, kernel)
    with builder.inside(OpenRegion(param.type for param in kernel.body.params)) as body:
        programs = []
        for kind in (CUBE, VECTOR):
            projection = _Projection(builder, placement, kind)
            projection.replace(kernel.body.params, body.params)
            programs.append(projection.project(kernel.body, (), ()))
        ops.branch(ops.apply("lt", ops.core_index(), 0), *programs)
    has_cube = placement.runs[CUBE] or not specs.isdisjoint(_EVENTS)
    cores = tuple(range(-1 if has_cube else 0, 2 if has_two_vector_cores else 1))
    return attrs.evolve(kernel, body=body.close(), names=builder.names, cores=cores)


class _Projection(Replay):
    """Builds what one kind of core runs."""

    def __init__(self, builder: Builder, placement: Placement, kind: str) -> None:
        super().__init__(builder)
        self._placement = placement
        self._kind, self._other = kind, VECTOR if kind == CUBE else CUBE
        self._channels = {value: number for number, value in enumerate(placement.crossing)}
        self._opened: dict[Region, OpenRegion] = {}

    def __getitem__(self, value: Value) -> Value:
        value = self._placement.resolve(value)
        if self._placement.crossing.get(value) == self._kind and value not in self._new:
            # As late as can be, since the sender may be waiting for this core first; but once for each send.
            with self._builder.inside(self._opened[self._placement.region_of[value]]):
                self.replace((value,), (ops.receive(self._channels[value], self._other, value.type),))
        return super().__getitem__(value)

    def project(self, region: Region, params: Values, results: Sequence[Value]) -> Region:
        """This core's part of `region`, with only these parameters and results."""
        with self._builder.inside(OpenRegion((param.type for param in params), region.runs)) as opened:
            self._opened[region] = opened
            self.replace(params, opened.params)
            for op in self._placement.steps[region]:
                if op in self._placement.runs[self._kind]:
                    self._builder.in_place_of(op, functools.partial(self._step, op))
            return opened.close([self[result] for result in results])

    def _step(self, op: Op) -> None:
        if op.has(Trait.CONTROL):
            self._control(op)
        else:
            self.op(op)
        for result in op.results:
            if self._placement.crossing.get(result) == self._other:
                ops.send(self._channels[result], self._other, self[result])

    def _control(self, op: Op) -> None:
        kept = [k for k, result in enumerate(op.results) if result in self._placement.needs[self._kind]]
        args = {name: self[arg] if isinstance(arg, Value) else arg for name, arg in op.args.items()}
        carried = op.carried
        if carried:
            args["carried"] = tuple(self[carried[k]] for k in kept)
        for name, region in op.args.items():
            if isinstance(region, Region):
                own = len(region.params) - len(carried)
                params = (*region.params[:own], *(region.params[own + k] for k in kept if carried))
                results = region.results if name == "condition" else [region.results[k] for k in kept]
                args[name] = self.project(region, params, results)
        self.replace(tuple(op.results[k] for k in kept), op.spec(**args))
