import numpy as np
import pytest
import torch
import triton
import triton.language as tl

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
        ("tl.store(x + index, 1, mask=index >= 0)", True),
        ("tl.atomic_add(x + index, 1, mask=index >= 0)", True),
        ("tl.store(x + lane, 1, mask=(lane == 0) | (lane == 3))", True),
        ("tl.store(x + lane, 1, mask=lane % 8 < n)", True),
        ("tl.store(x + tl.where(index >= 0, index, 0), 1, mask=index >= 0)", False),
        ("tl.store(out + lane, 1, mask=index >= 0)", False),
        ("tl.store(x + lane - 1, 1, mask=(lane >= 1) & (lane - 1 < n))", False),
        ("tl.store(x + lane[:, None] * 2 + lane, 1, mask=(lane[:, None] < 3) & (lane < 2))", False),
        ("for _ in range(n): tl.store(x + lane, 1, mask=lane < n); lane += 8", False),
    ],
)
def test_masked_off_addresses_count_under_a_mask_that_is_no_range(found, tmp_path, body, warns):
    kernel, ids = load_module(tmp_path, KERNEL.format(body=body)).kernel, np.int32([0, 1, -1, 2, 3, 4, 5, -1])
    findings = found(kernel[(1,)], np.zeros(6, np.float32), ids, np.zeros(8, np.float32), 6)
    assert findings == [("masked-access", body)] * warns
