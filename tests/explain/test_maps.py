import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore_numpy.explain.rectangles import Cover, Frame


@triton.jit
def scatter(out, offsets, N: tl.constexpr):
    at = tl.load(offsets + tl.program_id(0) * N + tl.arange(0, N))
    tl.store(out + at, tl.program_id(0) + 1, mask=at != -999)


def argument(report, name, launch=0):
    return next(each for each in report["kernels"][0]["maps"][launch]["arguments"] if each["name"] == name)


def painted(rectangles, found):
    """The elements of an argument that these rectangles cover."""
    flags = np.zeros((found["rows"], found["columns"]), bool)
    for *_, top, bottom, left, right, _ in rectangles:
        flags[top:bottom, left:right] = True
    return flags.ravel()[: np.prod(found["shape"], dtype=int)].reshape(found["shape"])


VIEWS = {
    "dense": lambda x: x,
    "flat": lambda x: x.ravel()[7:],
    "transposed": lambda x: x.transpose(2, 0, 1),
    "sliced": lambda x: x[1:, ::2, 2:9],
    "reversed": lambda x: x[::-1, :, ::-1],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_the_map_has_what_each_program_wrote_in_the_views_own_shape(explain, view):
    storage, random = np.zeros((4, 6, 10), np.int32), np.random.default_rng(0)
    out = view(storage)
    places = np.sort(random.permutation(storage.size)[:160]).reshape(5, 32)
    offsets = np.where(random.random(places.shape) < 0.2, -999, places - view(np.arange(240).reshape(4, 6, 10)).flat[0])
    found = argument(explain(scatter[(5,)], out, offsets, 32), "out")
    assert not found["is_summarised"]
    for program in range(5):
        own = [each for each in found["accesses"] if each[1] == program]
        np.testing.assert_array_equal(painted(own, found), out == program + 1)
    np.testing.assert_array_equal(painted(found["marks"]["unwritten"]["rectangles"], found), out == 0)
    assert found["lanes_outside"] == np.count_nonzero(storage) - np.count_nonzero(out)


@triton.jit
def tile(out, origins, down, across, rows, columns):
    r, c = tl.arange(0, 4)[:, None], tl.arange(0, 512)[None, :]
    mask = (r < rows) & (c >= tl.program_id(0)) & (c < columns)
    tl.store(out + tl.load(origins + tl.program_id(0)) + r * down + c * across, tl.program_id(0) + 1, mask=mask)


@pytest.mark.parametrize("view", [np.asarray, np.transpose, np.ravel, lambda x: x[:-9, :-3]])
@pytest.mark.usefixtures("windows_at_any_size")
def test_windows_are_mapped_as_their_lanes_are(explain, view):
    steps = [(20, 1), (-20, 1), (1, 20), (8, 1), (0, 1), (20, -1), (20, 2), (40, 1)]
    for (down, across), first in zip(steps * 2, [203] * 8 + [217] * 8, strict=True):
        out = view(storage := np.zeros((40, 20), np.int32))
        report = explain(tile[(2,)], out, np.int32([first, first + 400]), down, across, 3, 8)
        found = argument(report, "out")
        for program in range(2):
            own = [each for each in found["accesses"] if each[1] == program]
            np.testing.assert_array_equal(painted(own, found), out == program + 1)
        np.testing.assert_array_equal(painted(found["marks"]["unwritten"]["rectangles"], found), out == 0)
        assert bool(found["lanes_outside"]) == (np.count_nonzero(storage) > np.count_nonzero(out))
        assert report["kernels"][0]["lines"][0]["bytes_stored"] == 3 * (8 + 7) * 4


def test_races_and_accesses_out_of_bounds_are_marked(explain):
    offsets = np.int64([[0, 1, 2, 3], [2, 3, 4, -2], [7, 0, 8, 11]])
    found = argument(explain(scatter[(3,)], np.zeros(8, np.int32), offsets, 4), "out")
    assert np.flatnonzero(painted(found["marks"]["race"]["rectangles"], found)).tolist() == [0, 2, 3]
    outside = [[each[key] for key in ("program", "side", "lanes", "least", "most")] for each in found["outside"]]
    assert outside == [[1, "before", 1, -2, -2], [2, "after", 2, 8, 11]]


@triton.jit
def shift(x, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(x + i, tl.sqrt(tl.load(x + i + 2)))


def test_a_race_with_a_load_and_nans_are_marked(explain):
    x = np.float32([1, 1, 1, -1, 1, 1, 1, 1, 1, np.nan])
    found = argument(explain(shift[(2,)], x, 4), "x")
    marked = {
        name: np.flatnonzero(painted(mark["rectangles"], found)).tolist() for name, mark in found["marks"].items()
    }
    assert marked == {"race": [4, 5], "nan": [1, 7, 9], "unwritten": [8, 9]}


@triton.jit
def as_words(out):
    tl.store(out.to(tl.pointer_type(tl.int32)) + 1 + tl.arange(0, 2), -1)


def test_a_store_of_a_wider_type_covers_several_elements(explain):
    found = argument(explain(as_words[(1,)], out := np.zeros(16, np.int8)), "out")
    np.testing.assert_array_equal(painted(found["accesses"], found), out == -1)


@pytest.mark.parametrize("lanes", [300, 40_000])
def test_a_summary_is_small_and_bounds_every_access(lanes):
    random, cover = np.random.default_rng(0), Cover(Frame(500, 700), 9)
    positions = np.sort(random.integers(0, 500 * 700, 9 * lanes)).reshape(9, lanes)
    cover.add(positions.ravel(), 0, np.arange(9), np.full(9, lanes))
    table = cover.table(50)
    assert len(table) <= 50
    assert not table[:, -1].all()
    for program in range(9):
        own = table[(table[:, 1] <= program) & (program < table[:, 2])]
        assert painted(own, {"rows": 500, "columns": 700, "shape": [350_000]})[positions[program]].all()


def test_the_first_shapes_new_faults_and_the_last_launch_are_kept(explain):
    def launches():
        for k in range(12):
            scatter[(1,)](np.zeros(4 + min(k, 5), np.int32), np.int64([0, 1, 2, 99 if k in (7, 8) else 3]), 4)

    (kernel,) = explain(launches)["kernels"]
    assert kernel["launches"] == 12
    kept = [(launch["number"], launch["has_faults"]) for launch in kernel["maps"]]
    assert kept == [(1, False), (2, False), (3, False), (8, True), (12, False)]
