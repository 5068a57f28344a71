"""What the passes leave for a backend. That it means the same is tested in `backends`."""

import gc

import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore import hookimpl, plugins
from ascendcore.ir import Runs
from support import fails, load_module


def usual_ops(region):
    for op in region.ops:
        yield op
        for inner in op.regions:
            if inner.runs is not Runs.RARELY:
                yield from usual_ops(inner)


@pytest.fixture
def lowered(tmp_path):
    def lower(body):
        found = []

        class Catcher:
            @hookimpl
            def ascendcore_launching(self, kernel):
                found.extend(usual_ops(plugins.registry().binding("numpy").lower(kernel).kernel.body))
                return True

        head = "@triton.jit\ndef kernel(x, ids, n):\n    r, c = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]\n"
        module = load_module(tmp_path, head + "".join(f"    {line}\n" for line in body.splitlines()))
        with plugins.registered(Catcher(), "catcher"):
            module.kernel[(1,)](np.zeros(1, np.float32), np.zeros(1, np.int32), 2)
        return found

    return lower


@pytest.mark.parametrize(
    "body",
    [
        "tl.load(x + (tl.program_id(0) * 8 + r) * n + c, (r < n) & (c + 3 >= n) & (n > 0), 0.0)",
        "tl.load(x + tl.trans((r << 4) - c).to(tl.int64))",
        "tl.store(x + tl.load(ids + r) * n + c, 1.0, c <= n)",
        "p = x + r * n + c\nfor i in range(n):\n  for j in range(n):\n    tl.load(p)\n    p += j\n  p -= 1",
        "at = r * 16 + c\nwhile n > 0:\n  if n > 5:\n    at += n\n  tl.store(x + at, 0.0)\n  n -= 1",
        "al.index_select_simd(x, 0, tl.load(ids + tl.arange(0, 8)), (n, 16), (-1, 0), (-1, 16))",
    ],
)
def test_affine_accesses_build_no_index_tile(body, lowered):
    found = lowered(body)
    assert not {op.name for op in found} & {"load", "store"}
    assert not [op for op in found for result in op.results if result.dtype.is_int and result.size == 128]


@pytest.mark.parametrize(("column", "has_window"), [("(c + 5) % n", True), ("c % 8", False), ("c * c % n", False)])
def test_columns_that_seldom_wrap_get_a_window(column, has_window, lowered):
    assert any(op.name == "load_window" for op in lowered(f"tl.load(x + r * n + {column})")) == has_window


def test_a_gather_stays_a_plain_load(lowered):
    assert [op.name for op in lowered("tl.load(x + tl.load(ids + c))") if "load" in op.name] == ["load_window", "load"]


def test_unused_work_goes_and_repeated_work_leaves_its_loop(lowered):
    found = lowered("v = tl.load(x)\ntl.sin(v)\nfor i in range(n):\n  tl.store(x + i, tl.cos(v) + tl.cos(v))")
    steps = [op.args.get("fn", op.name) for op in found if op.name in ("unary", "for_loop")]
    assert steps == ["cos", "for_loop"]


def test_building_leaves_the_garbage_collector_as_it_was():
    @triton.jit
    def kernel(x, SIZE: tl.constexpr):
        tl.store(x + tl.arange(0, SIZE), 1)

    with fails("compile"):
        kernel[(1,)](np.zeros(4), "four")
    assert gc.isenabled()
    gc.disable()
    try:
        kernel[(1,)](np.zeros(4), 4)
        assert not gc.isenabled()
    finally:
        gc.enable()
