"""Walks a kernel once, for all its programs."""

from collections.abc import Hashable

from ascendcore import ops
from ascendcore.backend import Walker
from ascendcore.ir.terms import Term
from ascendcore_symbolic import cells
from ascendcore_symbolic.algebra import exact
from ascendcore_symbolic.hooks.sync import counters
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.tracer import Tracer


def walk(walker: Walker, scene: Scene, clock: Clock) -> Tracer:
    # Before lowering, a `sub_vec_id` counts even if nothing reads it.
    vector_cores = 2 if any(op.spec is ops.sub_vec_id for op in walker.source.body.walk()) else 1
    every_op = list(walker.kernel.body.walk())
    registers: dict[Hashable, Term] = {key: exact(0) for op in every_op for key in counters(op)}
    registers |= (pair for op in every_op for pair in cells.initial(op))
    tracer = Tracer(walker, scene, clock, vector_cores, registers)
    walker.run(tracer, scene.arguments)
    return tracer
