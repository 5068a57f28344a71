"""The fast ways to memory, which only long lines and large arrays take, and the builds that they must survive."""

import os
import platform
import shutil
import subprocess

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import PRELUDE, command, fails, same, tile

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _cpp(tmp_path):
    (tmp_path / "ascendcore.toml").write_text("always_optimize = true")
    with ascendcore.use("cpp", always_optimize=True):
        yield


@triton.jit
def copy(x, out, x_strides, out_strides, box, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    r, c = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    inside = (r >= box[0]) & (r < box[1]) & (c >= box[2]) & (c < box[3])
    loaded = tl.load(x + r * x_strides[0] + c * x_strides[1], inside & (r < box[4]), 7)
    tl.store(out + r * out_strides[0] + c * out_strides[1], loaded + 1, inside)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("i1", (9, 1088)), ("i2", (3, 100)), ("f4", (19, 304)), ("i8", (70, 1)), ("i8", (9, 20)), ("i1", (41, 3))],
)
def test_a_window_moves_just_its_box_at_any_alignment_and_strides(dtype, shape):
    large = np.zeros(2**23 // np.dtype(dtype).itemsize, dtype)  # so that stores are streamed
    rows, columns = shape
    for case in range(120):
        x = np.asarray(RNG.integers(0, 99, shape).astype(dtype), order="CF"[case % 2])
        x = np.repeat(x, 2, 1) if case % 7 == 0 else x
        source, x = x, x[:, ::2] if case % 7 == 0 else x
        storage = large[: 24 * rows + 2 * x.size + 200] if case % 3 else np.zeros(24 * rows + 2 * x.size + 200, dtype)
        storage[:] = -1
        strides = [(columns + case % 5, 1), (1, rows), (2 * columns, 2), (columns + 20, 1)][case // 2 % 4]
        out = np.ndarray(shape, dtype, storage, case * x.itemsize, np.array(strides) * x.itemsize)
        top, bottom = sorted(RNG.integers(-rows // 2, 2 * rows, 2).tolist())
        left, right = sorted(RNG.integers(-columns // 2, 2 * columns, 2).tolist())
        x_strides = tuple(stride // x.itemsize for stride in x.strides)
        copy[(1,)](source, storage[case:], x_strides, strides, (top, bottom, left, right, rows - case % 2), *shape)
        got, storage[:] = storage.copy(), -1
        x[rows - case % 2 :] = 7
        box = slice(max(top, 0), max(bottom, 0)), slice(max(left, 0), max(right, 0))
        out[box] = x[box] + 1
        same(got, storage)


@triton.jit
def row_sums(x, ids, out, first, pitch, n, PICKS: tl.constexpr):
    r, c = tl.arange(0, 4), tl.arange(0, 32)[None, :]
    rows = tl.load(ids + r) if PICKS else r
    tl.store(out + r, tl.sum(tl.load(x + first + rows[:, None] * pitch + c, c < n, 1000), 1))


@pytest.mark.parametrize("picks", [False, True])
def test_lanes_past_the_end_of_short_lines_are_padding_whatever_lies_there(picks):
    x, out, ids = np.arange(200, dtype=np.int32), np.zeros(4, np.int32), np.array([3, 0, 0, 2] if picks else range(4))
    for first, pitch, n in ((0, 20, 20), (120, 20, 20), (0, 40, 32), (5, 7, 0), (0, 40, 99), (999, 1, -3)):
        row_sums[(1,)](x, ids, out, first, pitch, n, picks)
        live = min(max(n, 0), 32)
        assert out.tolist() == [x[first + row * pitch :][:live].sum() + 1000 * (32 - live) for row in ids]


@triton.jit
def columns_at(x, ids, out, rows, n):
    r, c = tl.arange(0, 20)[:, None], tl.arange(0, 24)[None, :]
    tl.store(out + r * 24 + c, tl.load(x + tl.load(ids + r) + c * 50, (r >= rows[0]) & (r < rows[1]) & (c < n), -1))


@pytest.mark.parametrize("ids", [range(7, 27), [*range(10), *range(11, 21)], range(19, -1, -1)])
def test_rows_at_loaded_indices_may_lie_side_by_side(ids):
    x, out = np.arange(24 * 50, dtype=np.int32).reshape(24, 50), np.zeros((20, 24), np.int32)
    for top, bottom, n in ((0, 20, 24), (1, 10, 17), (10, 20, 3), (5, 6, 24)):
        columns_at[(1,)](x, np.array(ids), out, (top, bottom), n)
        expected = np.full_like(out, -1)
        expected[top:bottom, :n] = x.T[list(ids)][top:bottom, :n]
        same(out, expected)


@triton.jit
def running_sums(x, out, trips):
    outer, lane = tl.full((2, 16), 1, tl.int32), tile(2, 16)
    for i in range(trips):
        inner = tl.zeros((2, 16), tl.int32)
        for j in range(i):
            inner += tl.load(x + j * 32 + lane)
        outer = outer * 2 + inner
    tl.store(out + lane, outer)


@pytest.mark.parametrize("trips", [0, 1, 5])
def test_small_tiles_keep_their_values_through_nested_loops(trips):
    x, out, expected = RNG.integers(0, 99, (5, 32), np.int32), np.zeros(32, np.int32), np.ones(32, np.int32)
    running_sums[(1,)](x, out, trips)
    for i in range(trips):
        expected = expected * 2 + x[:i].sum(0, dtype=np.int32)
    same(out, expected)


@triton.jit
def halves(x, out, n):
    lane = tl.program_id(0) * 96 + tl.arange(0, 96)
    tl.store(out + lane, (tl.load(x + lane, lane < n).to(tl.float32) * 0.3).to(tl.float16), lane < n)


@pytest.mark.parametrize("size", [7, 96 * 5 + 32, 2**22 + 37])
def test_lines_of_float16_are_converted_and_streamed(size):
    x, room = RNG.normal(size=size).astype(np.float16), np.zeros(size + 64, np.float16)
    out = room[-room.ctypes.data % 64 // 2 :]
    halves[(triton.cdiv(size, 96),)](x, out, size)
    same(out[:size], (x.astype(np.float32) * np.float32(0.3)).astype(np.float16))
    assert not out[size:].any()


@triton.jit
def shuffle(x, sources, targets, out):
    source, target = tl.load(sources + tile(2, 150)), tl.load(targets + tile(2, 150))
    tl.store(out + target, tl.load(x + source, source != -1, -5), target != -1)


def test_long_lines_at_any_addresses_skip_dead_lanes_and_the_last_store_wins():
    x, out, expected = RNG.normal(size=90), np.zeros(40), np.zeros(40)
    sources, targets = RNG.integers(-1, 90, 300), RNG.integers(-1, 40, 300)
    shuffle[(1,)](x, sources, targets, out)
    for source, target in zip(sources, targets, strict=True):
        if target != -1:
            expected[target] = -5 if source == -1 else x[source]
    same(out, expected)


@triton.jit
def count(ids, counts, before):
    at = tl.load(ids + tile(2, 150))
    tl.store(before + tile(2, 150), tl.atomic_add(counts + at, 1, at != -1))


@pytest.mark.parametrize("stray", [None, 70, 149])
def test_atomics_at_any_addresses_update_each_lane_once_and_in_order(stray):
    ids, counts, before = RNG.choice([-1, 0, 3, 2000, 4999], 300), np.zeros(5000, np.int32), np.ones(300, np.int32)
    if stray:
        ids[stray] = 5000
    with ascendcore.use(ignore=["out-of-bounds"]):
        count[(1,)](ids, counts, before)
    live = (ids >= 0) & (ids < 5000)
    same(counts, np.bincount(ids[live], minlength=5000).astype(np.int32))
    assert before.tolist() == [live[k] * (ids[:k] == ids[k]).sum() for k in range(300)]


@triton.jit
def place_rows(x, places, out, step, n):
    row, column = tl.arange(0, 12)[:, None], tl.arange(0, 80)[None, :]
    place = tl.load(places + row)
    tl.store(out + place * 80 + column * step, tl.load(x + row * 80 + column), (place >= 0) & (column < n))


@pytest.mark.parametrize(("step", "n", "stray"), [(1, 80, 3), (1, 37, 3), (2, 33, 3), (1, 80, 6)])
def test_whole_lines_are_masked_off_even_beside_a_stray_one(step, n, stray):
    x, out, expected = RNG.normal(size=(12, 80)), np.zeros((6, 80)), np.zeros((7, 80))
    places = np.array([2, -1, 5, 2, -(10**7), stray, 1, -1, 1, 4, -3, -1])
    with ascendcore.use(warn=["out-of-bounds"]):
        place_rows[(1,)](x, places, out, step, n)
    for line, place in zip(x[places >= 0], places[places >= 0], strict=True):
        expected[place, : n * step : step] = line[:n]
    same(out, expected[:6])


@pytest.mark.parametrize("lane", [0, 63, 64, 100, 149, 299])
@pytest.mark.parametrize("stray", [300, -2, 2**61, -(2**63)])
def test_one_stray_lane_in_a_long_line_is_caught(lane, stray):
    x, good = np.arange(1.0, 301), np.arange(300)
    bad = np.where(good == lane, stray, good)
    for sources, targets in ((bad, good), (good, bad)):
        out = np.zeros(300)
        with fails("out-of-bounds", str(stray)):
            shuffle[(1,)](x, sources, targets, out)
        with ascendcore.use(ignore=["out-of-bounds"]):
            shuffle[(1,)](x, sources, targets, out)
        same(out, np.where(good == lane, 0, x))


@triton.jit
def swap_axes(x, out):
    loaded = tl.reshape(tl.load(x + tile(6, 11 * 21)), 2, 3, 11, 21)
    tl.store(out + tile(6, 11 * 21), tl.reshape(tl.permute(loaded, 1, 0, 3, 2), 6, 11 * 21))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float64])
def test_transposing_in_blocks_covers_the_edges(dtype):
    x, out = RNG.integers(0, 99, (2, 3, 11, 21)).astype(dtype), np.zeros((3, 2, 21, 11), dtype)
    swap_axes[(1,)](x, out)
    same(out, x.transpose(1, 0, 3, 2))


EVERY_PATH = """
@triton.jit
def kernel(x, ids, out, n):
    r, c = tl.arange(0, 20)[:, None], tl.arange(0, 70)[None, :]
    columns = tl.load(x + r + c * 20, c < n)
    rows = tl.load(x + tl.load(ids + r) * 70 + c)
    picked = tl.load(x + tl.load(ids + r * 70 + c), c < n)
    product = tl.dot(tl.dot(columns, tl.trans(rows)), picked.to(tl.float16).to(tl.float32))
    whole = tl.load(ids + tl.arange(0, 70)[:, None] * 16 + tl.arange(0, 16)[None, :]).to(tl.bfloat16)
    product += tl.sum(tl.dot(tl.load(ids + r * 70 + c).to(tl.bfloat16), whole), 1)[:, None] / 1e5
    product += tl.load(x + (r * 70 + c) // 30 + c % 40, c < n)
    tl.atomic_add(out + 28000 + r * 3 + c // 2, 1.0, c < n)
    total = product + tl.sin(rows) + tl.erf(rows) + tl.cumsum(rows, 1) + tl.max(rows, 1)[:, None] + c // (n - 65)
    for k in range(1390, 1400):
        total += tl.load(x + tl.load(ids + k) * 70 + c.reshape(70))[None, :] + tl.sort(rows, 1)
    tl.store(out + tl.program_id(0) * 1400 + r * 70 + c, total, c < n)
    tl.store(out.to(tl.pointer_type(tl.float16)) + 44800 + tl.program_id(0) * 1400 + r * 70 + c, rows)
    tl.store(out + 11200 + tl.program_id(0) * 1400 + (r * 70 + c) * 3 % 1400, total, c != 3)

import ascendcore
rng = np.random.default_rng(0)
x, ids = rng.normal(size=1400).astype("f4"), rng.integers(0, 20, 1400)
for n, size in ((65, 28060), (70, 2**21), (99, 15000)):
    outs = [np.zeros(size, "f4"), np.zeros(size, "f4")]
    for backend, out in zip(("cpp", "numpy"), outs):
        with ascendcore.use(backend, ignore=["out-of-bounds"]):
            kernel[(8,)](x, ids, out, n)
    np.testing.assert_allclose(*outs, atol=1e-3, rtol=1e-4)
print("agreed")
"""


@pytest.mark.slow
def test_the_runtime_is_clean_under_the_sanitizers(tmp_path):
    asked = subprocess.run(["c++", "-print-file-name=libasan.so"], capture_output=True, text=True, check=True)
    library = asked.stdout.strip()
    env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0"} if os.path.isabs(library) else {}
    flags = "-fsanitize=address,undefined -fno-sanitize-recover=all" if env else ""
    (tmp_path / "paths.py").write_text(PRELUDE + EVERY_PATH)
    done = command("run", "paths.py", cwd=tmp_path, CXX=f"c++ {flags}", **env)
    assert (done.stdout, done.stderr) == ("agreed\n", "")


def test_the_portable_paths_give_the_same_answers(tmp_path):
    compiler = shutil.which("clang++") or "c++"
    flags = "-mno-avx" if platform.machine() == "x86_64" else ""
    (tmp_path / "paths.py").write_text(PRELUDE + EVERY_PATH)
    done = command("run", "paths.py", cwd=tmp_path, CXX=f"{compiler} {flags}")
    assert (done.stdout, done.stderr) == ("agreed\n", "")
