"""A value of this backend is a NumPy array of the tile's shape and dtype. A buffer is a position in `State.buffers`."""

import dataclasses
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ascendcore.backend import Buffer, Context, Core, Executable, Launch, Walker, implements, run_cores
from ascendcore.diagnostics import Diagnostic


@dataclasses.dataclass
class State:
    launch: Launch
    core: Core
    buffers: list[Buffer]
    """Those of the launch, and then those on chip."""

    def report(self, diagnostic: Diagnostic) -> None:
        self.launch.report(diagnostic, self.core.program)


Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = tuple[Array, ...]
Ctx: TypeAlias = Context[State]

hook = implements("serial")


def compile_kernel(walker: Walker) -> Executable:
    def execute(launch: Launch) -> None:
        def run_core(core: Core) -> None:
            with np.errstate(all="ignore"):
                passed = zip(launch.arguments, walker.kernel.body.params, strict=True)
                arguments = [np.array(number, param.dtype.numpy) for number, param in passed]
                walker.run(State(launch, core, list(launch.buffers)), arguments)

        run_cores(walker.kernel, launch, run_core)

    return execute
