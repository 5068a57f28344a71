import contextlib
import importlib.util
import itertools
import os
import subprocess
import sys
import textwrap

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore

bfloat16 = ml_dtypes.bfloat16
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
PRELUDE = """\
import numpy as np
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al, triton.extension.buffer.language as bl
"""

_module_numbers = itertools.count()


@triton.jit
def tile(rows: tl.constexpr, columns: tl.constexpr):
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def _map_kernel(inputs, outputs, FN: tl.constexpr, N: tl.constexpr):
    lane = tl.arange(0, N)
    results = FN(*[tl.load(pointer + lane) for pointer in inputs])
    for k in tl.static_range(len(outputs)):
        tl.store(outputs[k] + lane, results[k])


def mapped(fn, inputs, dtypes):
    """The tuple of tiles that the jit function `fn` makes of 1-D arrays."""
    outputs = tuple(np.zeros(len(inputs[0]), dtype) for dtype in dtypes)
    _map_kernel[(1,)](tuple(inputs), outputs, fn, len(inputs[0]))
    return outputs


def same(got, expected):
    """Exactly equal, with NaN equal to NaN."""
    got, expected = np.asarray(got), np.asarray(expected)
    if bfloat16 in (got.dtype, expected.dtype):
        got, expected = got.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(got, expected)


@contextlib.contextmanager
def fails(code, *fragments, at=None):
    """Expects a diagnostic with this code and text, on a line that contains `at`."""
    with pytest.raises(ascendcore.KernelError) as caught:
        yield
    error = caught.value
    assert error.code == code, str(error)
    for fragment in fragments:
        assert fragment in str(error)
    assert at is None or at in error.diagnostic.location.source, str(error)


def load_module(folder, source):
    path = folder / f"kernels_{next(_module_numbers)}.py"
    path.write_text(PRELUDE + textwrap.dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def start(*args, cwd, **env):
    return subprocess.Popen(
        [sys.executable, "-m", "ascendcore", *map(str, args)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def command(*args, cwd, timeout=120, **env):
    with start(*args, cwd=cwd, **env) as process:
        out, err = process.communicate(timeout=timeout)
    return subprocess.CompletedProcess(args, process.returncode, out, err)


FILL_SCRIPT = (
    PRELUDE
    + """
import sys

@triton.jit
def fill(out, n, BLOCK: tl.constexpr):
    position = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + position, position * 2, mask=position < n)

out = np.zeros(10, np.int32)
fill[(3,)](out, int(sys.argv[1]), 4)
print(out.sum())
"""
)
"""Prints 90 when its argument is 10. With 11 it overruns its array, at line 11."""
