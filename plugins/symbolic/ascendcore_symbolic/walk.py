"""Walks a kernel once, for all its programs."""

from ascendcore import ops
from ascendcore.backend import Walker
from ascendcore_symbolic.hooks.sync import counters
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.tracer import Tracer


def walk(walker: Walker, scene: Scene, clock: Clock) -> Tracer:
    # Before lowering, a `sub_vec_id` counts even if nothing reads it.
    vector_cores = 2 if any(op.spec is ops.sub_vec_id for op in walker.source.body.walk()) else 1
    tracer = Tracer(
        walker, scene, clock, vector_cores, (key for op in walker.kernel.body.walk() for key in counters(op))
    )
    walker.run(tracer, scene.arguments)
    return tracer
