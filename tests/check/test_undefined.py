import numpy as np
import pytest
import torch
import triton
import triton.extension.buffer.language as bl
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from support import load_module, tile

KERNEL = """
@triton.jit
def larger(a, b):
    return tl.maximum(a, b)

@triton.jit
def kernel(x, out, n):
    lane, pid = tl.arange(0, 8), tl.program_id(0)
    live, out = lane < n, out + pid * 64
    v = tl.load(x + lane, mask=live{other})
    {body}
"""

USES = [
    "tl.store(out + lane, v)",
    "tl.store(out + lane, tl.exp(v * 2).to(tl.float16))",
    "tl.store(out + lane, v * live)",
    "tl.store(out + lane, tl.where(v > 0, 1, 2))",
    "tl.store(out + lane, tl.where(live, 0, v))",
    "tl.store(out + lane, tl.flip(v, 0), mask=live)",
    "tl.store(out + lane, v - tl.max(v), mask=live)",
    "tl.store(out + lane, tl.sort(v), mask=live)",
    "tl.store(out + lane, tl.cumsum(v, reverse=True), mask=live)",
    "tl.store(out + lane, tl.gather(v, 7 - lane, 0), mask=live)",
    "tl.store(out, tl.argmax(v, 0))",
    "tl.store(out, tl.reduce(v, 0, larger))",
    "tl.store(out, al.get_element(v, (7,)))",
    "tl.store(out + lane, tl.histogram(v.to(tl.int32), 8))",
    "tl.store(out + lane, tl.load(x + v.to(tl.int32)))",
    "tl.store(out + lane, 1, mask=v > 0)",
    "tl.atomic_add(out + lane, v)",
    "tl.atomic_cas(out + lane, v, lane * 1.0)",
    "tl.store(out, al.get_element(lane, (tl.min(v).to(tl.int32),)))",
    "tl.store(out + tl.arange(0, 2), al.extract_slice(lane, (tl.min(v).to(tl.int32),), (2,), (1,)))",
    "m = v[:, None] + lane; tl.store(out + lane, tl.sum(m, 0), mask=live)",
    "m = v[:, None] + lane; tl.store(out + lane[:, None] * 8 + lane, tl.dot(m.T, m), mask=live[:, None] & live)",
    "if tl.sum(v) > 0: tl.store(out, 1)",
    "left = tl.max(v)\n    while left > 0: left = -1.0",
    "left = pid * 1.0\n    while left > 1: left = tl.min(v)",
    "for _ in range(tl.max(v).to(tl.int32)): tl.store(out, 1)",
    "total = v * 0\n    for _ in range(pid): total = v\n    tl.store(out + lane, total)",
    "if pid == 0: v = tl.where(live, v, 0)\n    tl.store(out + lane, v)",
]
HARMLESS = [
    "tl.store(out + lane, tl.exp(v), mask=live)",
    "tl.store(out, tl.sum(tl.where(live, v, 0)))",
    "tl.store(out + lane, tl.where(live & (v > 0), v, 0))",
    "tl.store(out + lane, v.to(tl.int32) * live)",
    "tl.store(out + lane, tl.cumsum(v), mask=live)",
    "tl.store(out + lane, tl.associative_scan(v, 0, larger), mask=live)",
    "tl.store(out + lane, tl.flip(v, 0), mask=lane >= 8 - n)",
    "tl.store(out, al.get_element(v, (1,)))",
    "tl.store(out + lane, al.insert_slice(v, tl.zeros((4,), tl.float32), (4,), (4,), (1,)))",
    "tl.store(out + lane, tl.load(x + v.to(tl.int32), mask=live), mask=live)",
    "m = v[:, None] + lane; tl.store(out + lane, tl.sum(m, 1), mask=live)",
    "m = v[:, None] + lane; tl.store(out + lane[:, None] * 8 + lane, tl.dot(m, m.T), mask=live[:, None] & live)",
    "if pid == 0: v = tl.where(live, v, 0)\n    tl.store(out + lane, v, mask=lane < n + 3 * (pid == 0))",
    "a, b = tl.split(tl.join(v, lane * 1.0)); tl.store(out + lane, b)",
]


def launch(folder, body, other="", n=5):
    kernel = load_module(folder, KERNEL.format(body=body, other=other)).kernel
    return lambda: kernel[(3,)](np.ones(8, np.float32), np.zeros(3 * 64, np.float32), n)


@pytest.mark.parametrize("body", USES)
def test_a_use_of_a_masked_off_lane(found, tmp_path, body):
    ((code, line),) = found(launch(tmp_path, body))
    assert (code, line in body) == ("undefined-value", True)
    assert "has a mask and no `other`: v = tl.load(" in found.text
    assert found(launch(tmp_path, body, other=", other=0")) == []


@pytest.mark.parametrize("body", HARMLESS)
def test_a_masked_off_lane_that_goes_nowhere(found, tmp_path, body):
    assert found(launch(tmp_path, body)) == []


def test_a_mask_that_leaves_nothing_out(found, tmp_path):
    assert found(launch(tmp_path, USES[0], n=8)) == []


def test_a_reduction_takes_the_blame(found, tmp_path):
    assert found(launch(tmp_path, "top = tl.max(v)\n    tl.store(out, top)")) == [
        ("undefined-value", "top = tl.max(v)")
    ]


@triton.jit
def half_filled(x, out, ROWS: tl.constexpr):
    whole = bl.alloc(tl.float32, (4, 8), al.ascend_address_space.UB)
    bl.to_buffer(tl.load(x + tile(2, 8)), bind_buffer=whole.subview((0, 0), (2, 8), (1, 1)))
    tl.store(out + tl.program_id(0) * 32 + tile(4, 8), whole.to_tensor(), mask=tl.arange(0, 4)[:, None] < ROWS)


def test_on_chip_memory_that_nothing_has_written(found):
    x, out = np.ones(16, np.float32), np.zeros(64, np.float32)
    assert found(half_filled[(2,)], x, out, 2) == []
    assert [code for code, _ in found(half_filled[(2,)], x, out, 3)] == ["undefined-value"]
    assert "reads UB that nothing has written" in found.text


@triton.jit
def parked(x, out, n):
    lane = tl.arange(0, 8)
    tl.store(out + lane, bl.to_buffer(tl.load(x + lane, mask=lane < n)).to_tensor())


def test_a_lane_stays_undefined_in_a_buffer(found):
    assert found(parked[(1,)], np.ones(8), np.zeros(8), 8) == []
    assert len(found(parked[(1,)], np.ones(8), np.zeros(8), 7)) == 1
    assert "no `other`" in found.text


@triton.jit
def block_sum(x, out, PADDING: tl.constexpr):
    block = tl.make_block_ptr(x, (5,), (1,), (0,), (8,), (0,))
    tl.store(out, tl.sum(tl.load(block, boundary_check=(0,), padding_option=PADDING)))


@pytest.mark.parametrize(("padding", "count"), [("", 1), ("zero", 0)])
def test_a_block_pointer_with_no_padding_option(found, padding, count):
    assert len(found(block_sum[(1,)], np.ones(5), np.zeros(1), padding)) == count


@pytest.mark.parametrize("mask", ["live", "None"])
def test_an_atomic_gives_nothing_where_it_is_masked_off(found, tmp_path, mask):
    body = f"tl.store(out + 8 + lane, tl.atomic_add(out + lane, 1, mask=live), mask={mask})"
    assert found(launch(tmp_path, body)) == [("undefined-value", body)] * (mask == "None")
    assert mask == "live" or "the atomic at line" in found.text


@pytest.mark.parametrize(
    ("load", "on_old"),
    [
        ("tl.load(x + lane, lane < n)", False),
        ("tl.load(x + lane, lane < n, care_padding=False)", True),
        ("tl.load(tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,)), boundary_check=(0,))", False),
    ],
)
def test_only_the_old_toolchain_fills_with_zero(found, tmp_path, load, on_old):
    source = f"@triton.jit\ndef kernel(x, n):\n    lane = tl.arange(0, 8)\n    tl.store(x, tl.sum({load}))"
    kernel = load_module(tmp_path, source).kernel
    for settings, warns in (({"toolchain": "3.2"}, on_old), ({"toolchain": "latest"}, True), ({}, True)):
        with ascendcore.use(**settings):
            assert [code for code, _ in found(kernel[(1,)], np.ones(8, np.float32), 5)] == ["undefined-value"] * warns
        assert ("only for toolchain latest" in found.text) == (not settings)


@triton.jit
def lower_triangle(out):
    row, lane = tl.program_id(0), tl.arange(0, 4)
    tl.store(out + row * 4 + lane, 1.0, mask=lane <= row)


@triton.jit
def read_square(square, out, HOW: tl.constexpr):
    lane = tl.arange(0, 4)
    if HOW == "add":
        tl.atomic_add(square + tile(4, 4), 1.0)
    else:
        whole = tl.load(square + tile(4, 4))
        tl.store(out, tl.sum(tl.where(lane[None, :] <= lane[:, None], whole, 0) if HOW == "select" else whole))


@pytest.mark.parametrize(("how", "warns"), [("sum", True), ("add", True), ("select", False)])
def test_memory_from_empty_is_undefined_until_it_is_written(found, how, warns):
    def launch(square):
        lower_triangle[(4,)](square)
        read_square[(1,)](square, torch.zeros(1, device="npu"), how)

    assert [code for code, _ in found(launch, torch.empty(4, 4, device="npu"))] == ["undefined-value"] * warns
    assert ("torch.empty(4, 4" in found.text) == warns
    assert found(launch, torch.empty(4, 4, device="npu").zero_()) == []
