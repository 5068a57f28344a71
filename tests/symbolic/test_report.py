"""Backend `symbolic`."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore_symbolic
from support import FILL_SCRIPT, command


def report_of(kernel, grid, *args):
    with ascendcore_symbolic.reports() as found:
        kernel[grid](*args)
    (report,) = found
    return report


def ends(span):
    return span.first.least, span.last.least


@triton.jit
def copy_rows(x, out, rows, n, stride, BLOCK: tl.constexpr):
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        source = x + row * stride + tl.arange(0, BLOCK)
        for start in range(0, n, BLOCK):
            column = start + tl.arange(0, BLOCK)
            tl.store(out + row * n + column, tl.load(source, mask=column < n), mask=column < n)
            source += BLOCK


@pytest.mark.parametrize(("rows", "n", "stride"), [(7, 20, 24), (2, 8, 8), (5, 3, 100)])
def test_ranges_are_expressions_that_give_the_numbers(rows, n, stride):
    x, out = np.ones((rows, stride), np.float32), np.zeros((rows, n), np.float32)
    report = report_of(copy_rows, (3,), x, out, rows, n, stride, 8)
    assert not out.any()
    assert report.shapes == {"x": (rows, stride), "out": (rows, n)}
    assert (report.reads.keys(), report.writes.keys()) == ({"x"}, {"out"})
    assert ends(report.reads["x"]) == (0, (rows - 1) * stride + n - 1)
    assert ends(report.writes["out"]) == (0, rows * n - 1)
    last = report.reads["x"].last.expression
    assert eval(last, {"rows": 100, "n": 30, "stride": 50}) == 99 * 50 + 29


def test_loops_and_valid_shapes():
    report = report_of(copy_rows, (3,), np.ones(140), np.ones(140), 7, 20, 20, 8)
    outer, inner = report.loops
    assert [bound.expression for bound in outer.bounds] == ["program0", "rows", "grid[0]"]
    assert (outer.trips.least, outer.trips.greatest) == (2, 3)
    assert str(inner.trips) == "cdiv(n, 8) = 3"
    (valid,) = report.accesses[0].valid_shape
    assert (report.accesses[0].shape, valid.least, valid.greatest) == ((8,), 4, 8)


@triton.jit
def whole_blocks(x, n):
    for start in range(0, n, 8):
        tl.store(x + start + tl.arange(0, 8), 1)


@pytest.mark.parametrize(("n", "last"), [(16, 15), (17, 23)])
def test_a_loop_stops_at_its_last_step(n, last):
    end = report_of(whole_blocks, (1,), np.ones(32), n).writes["x"].last
    assert end.least == eval(end.expression, {"n": n}) == last


@triton.jit
def squares(x, n):
    lane = tl.arange(0, 8)
    tl.store(x + lane * lane, 1, mask=lane * lane < n)


def test_a_bound_that_is_not_reached_says_so():
    end = report_of(squares, (1,), np.ones(64), 30).writes["x"].last
    assert (end.least, end.is_exact, str(end)) == (25, False, f"25 (within {end.expression})")


@triton.jit
def look_up(table, ids, out):
    index = tl.load(ids + tl.program_id(0))
    tl.store(out + tl.program_id(0), tl.load(table + 4 * index))


def test_loaded_values_are_symbols():
    report = report_of(look_up, (5,), np.ones(64), np.zeros(5, np.int64), np.ones(5))
    last = report.reads["table"].last
    assert (last.expression, last.least) == ("4 * ids[program0]", None)
    assert ends(report.reads["ids"]) == (0, 4)


def test_meta_tensors_need_no_memory():
    x, out = torch.empty(2, 2**15, 2**15, device="meta")
    report = report_of(copy_rows, (48,), x, out, 2**15, 2**15, 2**15, 1024)
    assert ends(report.writes["out"]) == (0, 2**30 - 1)


def test_the_command_prints_each_launch_and_computes_nothing(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    done = command("run", "--backend", "symbolic", "fill.py", 10, cwd=tmp_path)
    assert "fill, grid = [3, 1, 1], n = 10" in done.stdout
    assert done.stdout.endswith("out [10]: written from 0 to min(n - 1, 4 * grid[0] - 1) = 9\n0\n")
