"""Makes a launch from the source of a case."""

import functools
import hashlib
import linecache
import types

import ml_dtypes
import numpy as np

from ascendcore.backend import Call


@functools.cache
def kernel_of(source):
    """The jit function `kernel` that `source` defines."""
    file = f"case_{hashlib.sha256(source.encode()).hexdigest()[:12]}.py"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    module = types.ModuleType("case")
    exec(compile(source, file, "exec"), vars(module))
    return module.kernel


def call_of(source, element_types, *numbers):
    """The kernel takes three arrays, and then the numbers."""
    kernel = kernel_of(source)
    arrays = (np.zeros(256, getattr(ml_dtypes, name, name)) for name in element_types)
    return Call("triton", kernel, dict(zip(kernel.arg_names, (*arrays, *numbers), strict=True)), {})


def built(call):
    """The IR that ascendcore makes of it."""
    return call.function.run(grid=(1,), warmup=True, **call.arguments)._kernel
