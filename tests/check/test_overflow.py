import numpy as np
import pytest

from support import load_module

KERNEL = """
@triton.jit
def kernel(x, out, big):
    pid, lane = tl.program_id(0), tl.arange(0, 4)
    {body}
    tl.store(out + pid * 4 + lane, tl.load(x + at + lane))
"""

WRAPS = [
    ("at = pid * big * 4", "product"),
    ("at = (pid * big * 4).to(tl.int64)", "product"),
    ("at = (pid * big * 4 + 8) // 2", "product"),
    ("at = tl.minimum(pid * big * 4, 8)", "product"),
    ("at = tl.where(pid > 0, pid * big * 4, 0)", "product"),
    ("at = tl.maximum(pid * big * 2, 0)", "product"),
    ("at = (pid * big * 4) >> 1", "product"),
    ("at = (pid * big * 4 + 3) & ~3", "product"),
    ("at = (pid * big * 4) | 4", "product"),
    ("at = ~(pid * big * 4) + 1", "product"),
    ("at = tl.max(pid * big * 4 + lane)", "product"),
    ("at = tl.min(lane - pid * big * 4 * (lane == 2))", "product"),
    ("at = tl.sum(0 - pid * big * 4 * (lane == 2))", "product"),
    ("at = big + big + big + big", "sum"),
    ("at = tl.sort(pid * big * 4 + 3 - lane)", "product"),
    ("at = (pid * 4) << 30", "shift"),
    ("at = (pid.to(tl.int64) * big * 4).to(tl.int32)", "conversion"),
    ("at = tl.sum(lane * 0 + big)", "sum"),
    ("at = (pid.to(tl.uint32) * big.to(tl.uint32) * 4)", "product"),
    ("at = 0\n    for _ in range(4 * pid): at += big", "sum"),
]
MEANT = [
    "h = (pid + 7) * 1103515245; at = h - h // 5 * 5 + 4",
    "h = (pid + 7) * 1103515245; at = h - 5 * (h // 5) + 4",
    "at = (pid * big * 1103515245 + 12345) & 7",
    "at = (pid.to(tl.uint32) * 2654435761) % 7",
    "at = (pid.to(tl.uint32) * 2654435761) >> 29",
    "at = (pid.to(tl.uint32) * 2654435761) // 0x20000000",
    "at = ((pid * big * 4).to(tl.uint64) * 3 >> 62).to(tl.int32)",
    "at = ((pid + 7) * 1103515245 >> 29) + 4",
    "at = ((pid + 7) * 1103515245 >> 8 | 1) & 7",
    "at = tl.minimum(((pid + 7).to(tl.uint32) * 2654435761).to(tl.int64) >> 12, 7)",
    "at = tl.abs((pid + 7) * 1103515245) % 7",
    "at = tl.randint(7, lane + pid).to(tl.uint32) & 7",
    "at = ~(pid * big * 4) + pid * big * 4 + 1",
    "at = tl.min(pid * big * 4 * (lane == 2) + lane)",
    "at = pid * big * 4 - pid * big * 4 + 1",
    "at = tl.where(pid == 0, pid * big * 4, 0)",
    "at = (pid.to(tl.int64) * big * 4) // big",
    "at = (pid.to(tl.uint32) - 1).to(tl.int32) + 1",
    "at = 0; tl.store(out + pid * 4, pid * big * 4)",
]


def launch(folder, body):
    load_module(folder, KERNEL.format(body=body)).kernel[(3,)](np.zeros(16), np.zeros(12), 2**30)


@pytest.mark.parametrize(("body", "noun"), WRAPS)
def test_the_op_that_wrapped_is_named(found, tmp_path, body, noun):
    assert found(launch, tmp_path, body) == [("int-overflow", body.splitlines()[-1].strip())]
    assert f"this {noun} wraps" in found.text


@pytest.mark.parametrize("body", MEANT)
def test_a_wrap_that_changes_no_address(found, tmp_path, body):
    assert found(launch, tmp_path, body) == []


ROWS = """
@triton.jit
def kernel(out, stride):
    start = tl.program_id(0){widen} * stride
    tl.store(out + start, tl.program_id(0).to(tl.int8))
"""


def test_a_tensor_of_more_than_two_gibibytes(found, tmp_path):
    out = np.zeros(2**31 + 1, np.int8)
    findings = found(load_module(tmp_path, ROWS.format(widen="")).kernel[(3,)], out, 2**30)
    assert [code for code, _ in findings] == ["int-overflow", "out-of-bounds"]
    assert found(load_module(tmp_path, ROWS.format(widen=".to(tl.int64)")).kernel[(3,)], out, 2**30) == []
    assert out[-1] == 2


def test_programs_that_a_wrap_brings_together_are_no_race(found, tmp_path):
    findings = found(load_module(tmp_path, ROWS.format(widen=" * 4")).kernel[(3,)], np.zeros(8, np.int8), 2**30)
    assert [code for code, _ in findings] == ["int-overflow"]


LOOPS = """
@triton.jit
def kernel(out, big):
    block = tl.make_block_ptr(out, (4,), (1,), (0,), (4,), (0,))
    for k in range({bounds}):
        tl.store(block, 1.0, boundary_check=(0,))
        block = tl.advance(block, ({step},))
"""


@pytest.mark.parametrize(
    ("bounds", "step", "culprit"),
    [
        ("5", "big", "block = tl.advance"),
        ("2", "big // 2", None),
        ("0, 9, big * 4 + 3", "4", "for k"),
        ("0, big + 5, big", "4", "for k"),
        ("0, big.to(tl.int64) + 5, big", "4", None),
        ("big, -big, -(2**29)", "4", None),
    ],
)
def test_a_wrap_in_advance_or_in_a_loops_step(found, tmp_path, bounds, step, culprit):
    kernel = load_module(tmp_path, LOOPS.format(bounds=bounds, step=step)).kernel
    findings = found(kernel[(1,)], np.zeros(4, np.float32), 2**30)
    assert [(code, line[: len(culprit)]) for code, line in findings] == [("int-overflow", culprit)] * bool(culprit)
