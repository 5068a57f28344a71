import types

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from support import load_module


@triton.jit
def peek(x, out, at):
    tl.store(out, tl.load(x + at))


WHOLE = np.arange(48, dtype=np.float32).reshape(2, 4, 6)


@pytest.mark.parametrize(
    "view",
    [
        WHOLE[1],
        WHOLE[:, 1:3, 2:5],
        WHOLE[..., ::2],
        WHOLE[::-1, 2, ::-3],
        WHOLE.transpose(2, 0, 1)[1:4],
        np.broadcast_to(WHOLE[0, 1], (3, 6)),
        np.lib.stride_tricks.sliding_window_view(WHOLE[0], 3, axis=1)[::2],
        torch.arange(48.0).reshape(4, 12)[1:, 3:7].T,
    ],
)
def test_outside_view_is_given_for_just_the_elements_that_are(found, view):
    inside, out = set(np.asarray(view).ravel().tolist()), np.zeros(1, np.float32)
    first = int(np.asarray(view).flat[0])
    silent = {element for element in range(48) if not found(peek[(1,)], view, out, element - first)}
    assert silent == inside


def test_outside_view_describes_the_view(found):
    found(peek[(1,)], WHOLE[0, :, :2], np.zeros(1, np.float32), 2)
    assert "warning[outside-view]: this load reaches offset 2 of 'x'" in found.text
    assert "shape [4, 2] and strides [6, 1]" in found.text


KERNEL = """
@triton.jit
def kernel(x, ids, out, n):
    lane = tl.arange(0, 8)
    index = tl.load(ids + lane)
    {body}
"""


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("tl.store(out + lane, tl.load(x + index, mask=index >= 0, other=0))", True),
        ("tl.store(x + index, 1, mask=index >= 0)", False),
        ("tl.atomic_add(x + index, 1, mask=index >= 0)", True),
        ("tl.store(x + lane, 1, mask=(lane == 0) | (lane == 3))", True),
        ("tl.store(x + lane, 1, mask=lane % 8 < n)", True),
        ("tl.store(x + tl.where(index >= 0, index, 0), 1, mask=index >= 0)", False),
        ("tl.store(out + lane, 1, mask=index >= 0)", False),
        ("tl.store(x + lane - 1, 1, mask=(lane >= 1) & (lane < n + 1))", False),
        ("tl.store(x + lane - 1, 1, mask=(lane >= 1) & (lane - 1 < n))", True),
        ("tl.store(x + lane[:, None] * 2 + lane, 1, mask=(lane[:, None] < 3) & (lane < 2))", False),
        ("tl.store(x + lane, 1, mask=tl.where(lane < n, 1, 0).to(tl.int1))", False),
        ("for _ in range(n): tl.store(x + lane, 1, mask=lane < n); lane += 8", False),
    ],
)
def test_masked_off_addresses_count_under_a_mask_that_is_no_range(found, tmp_path, body, warns):
    kernel, ids = load_module(tmp_path, KERNEL.format(body=body)).kernel, np.int32([0, 1, -1, 2, 3, 4, 5, -1])
    findings = found(kernel[(1,)], np.zeros(6, np.float32), ids, np.zeros(8, np.float32), 6)
    assert findings == [("masked-access", body)] * warns


@pytest.mark.parametrize(
    ("mask", "old", "latest"),
    [
        ("lane < n", False, False),
        ("lane.to(tl.int64) + n <= 11", False, False),
        ("6 > lane", False, False),
        ("(lane < n) & (n > 0)", False, False),
        ("tl.where(lane < n, 1, 0) != 0", False, False),
        ("n > lane", True, True),
        ("lane - n < 0", True, True),
        ("lane * 2 < 12", True, True),
        ("(lane < n) & (index > 0)", True, False),
        ("(index > 0) & ((lane % 2 == 0) & (lane < n))", True, False),
        ("(lane < 7) & (lane % 7 < n) & (lane < 7 - index)", True, True),
    ],
)
def test_each_toolchain_has_its_own_ranges(found, tmp_path, mask, old, latest):
    kernel = load_module(tmp_path, KERNEL.format(body=f"tl.store(out + lane, tl.load(x + lane, {mask}, 0))")).kernel
    arguments = np.zeros(6, np.float32), np.ones(8, np.int32), np.zeros(8, np.float32), 6
    for toolchain, warns in (("3.2", old), ("latest", latest)):
        with ascendcore.use(toolchain=toolchain):
            assert [code for code, _ in found(kernel[(1,)], *arguments)] == ["masked-access"] * warns
    assert bool(found(kernel[(1,)], *arguments)) == old
    assert ("only for toolchain 3.2" in found.text) == (old and not latest)


def test_an_object_with_only_an_address_has_no_view(found):
    data, out = torch.arange(4.0), np.zeros(1, np.float32)
    last = types.SimpleNamespace(dtype=data.dtype, data_ptr=lambda: data.data_ptr() + 12)
    assert found(peek[(1,)], last, out, -2) == []
    assert out == 1
    assert [code for code, _ in found(peek[(1,)], last, out, 1)] == ["out-of-bounds"]


@pytest.mark.parametrize("backend", ["check", "cpp"])
@pytest.mark.parametrize(
    ("value", "is_arm"),
    [("tl.where(lane < n, 2 * tl.load(x + lane), 0)", True), ("tl.where(tl.load(x + lane) > 0, 1, 0)", False)],
)
def test_a_load_in_an_arm_of_where_has_its_own_hint(found, tmp_path, backend, value, is_arm):
    kernel = load_module(tmp_path, KERNEL.format(body=f"tl.store(out + lane, {value})")).kernel
    with ascendcore.use(backend):
        found(kernel[(1,)], np.zeros(6, np.float32), np.ones(8, np.int32), np.zeros(8, np.float32), 6)
    assert "error[out-of-bounds]" in found.text
    assert ("both arms of a `where` are computed" in found.text) == is_arm


@triton.jit
def in_pieces(x, out, stop):
    row, lane = tl.load(x + tl.arange(0, 12)), tl.program_id(0) * 8 + tl.arange(0, 8)
    piece = tl.extract_slice(row, (tl.program_id(0) * 8,), (8,), (1,))
    tl.store(out + lane, piece * 2, mask=lane < stop)


def test_a_slice_may_overhang_where_its_lanes_are_not_used(found):
    x, out = np.arange(12, dtype=np.float32), np.zeros(16, np.float32)
    assert found(in_pieces[(2,)], x, out, 12) == []
    assert out[:12].tolist() == (2 * x).tolist()
    assert [code for code, _ in found(in_pieces[(2,)], x, out, 13)] == ["out-of-bounds"]
    assert "a slice at [8] with sizes [8] reaches outside a tile of shape [12]" in found.text
    assert "in program (1, 0, 0)" in found.text
