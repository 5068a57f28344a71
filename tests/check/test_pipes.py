import asc
import numpy as np
import pytest

import ascendcore
from support import fails, load_module, same

KERNEL = """
import asc

@asc.jit
def flag(event: asc.ConstExpr[str], number: asc.ConstExpr[int]):
    asc.set_flag(asc.HardEvent[event], number)
    asc.wait_flag(asc.HardEvent[event], number)

@asc.jit
def kernel(source: asc.GlobalAddress, target: asc.GlobalAddress):
    x, out, me = asc.GlobalTensor(), asc.GlobalTensor(), asc.get_block_idx()
    x.set_global_buffer(source + me * 64)
    out.set_global_buffer(target + me * 64)
    a = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 64)
    b = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 256, 64)
    for _ in range({trips}):
        {body}
"""
STEPS = {
    "in": "asc.data_copy(a, x, 64)",
    "half-in": "asc.data_copy(a, x, 32)",
    "add": "asc.add(b, a, a, 64)",
    "fill": "asc.duplicate(b, 1.0, 64)",
    "clear": "asc.duplicate(a, 0.0, 64)",
    "clear-rest": "asc.duplicate(a[32:], 0.0, 32)",
    "out": "asc.data_copy(out, b, 64)",
    "a-out": "asc.data_copy(out, a, 64)",
    "back-in": "asc.data_copy(a, out, 64)",
    "peek": "out.set_value(0, a.get_value(1))",
    "poke": "b.set_value(0, 1.0)",
    "ALL": "asc.pipe_barrier(asc.PipeID.PIPE_ALL)",
    "V": "asc.pipe_barrier(asc.PipeID.PIPE_V)",
    "set": "asc.set_flag(asc.HardEvent.MTE2_V, 1)",
    "wait": "asc.wait_flag(asc.HardEvent.MTE2_V, 1)",
    "wait-2": "asc.wait_flag(asc.HardEvent.MTE2_V, 2)",
    "some": "if me != 1: flag('MTE2_V', 0)",
    "own": "asc.set_flag(asc.HardEvent.MTE2_V, me); asc.wait_flag(asc.HardEvent.MTE2_V, me)",
}


def launch(folder, steps, trips=1, **options):
    body = "\n        ".join(STEPS.get(step, f"flag({step!r}, 0)") for step in steps.split())
    kernel = load_module(folder, KERNEL.format(body=body, trips=trips)).kernel
    kernel[3](np.ones(192, np.float32), np.zeros(192, np.float32), **options)


@pytest.mark.parametrize(
    ("steps", "trips", "blamed"),
    [
        ("in MTE2_V add V_MTE3 out", 1, ""),
        ("in add V_MTE3 out", 1, "add"),
        ("in MTE2_V add out", 1, "out"),
        ("in V_MTE2 add V_MTE3 out", 1, "add"),
        ("set in wait add V_MTE3 out", 1, "add"),
        ("in set add wait V_MTE3 out", 1, "add"),
        ("in V add ALL out", 1, "add"),
        ("in ALL add ALL out ALL", 2, ""),
        ("in some add", 1, "add"),
        ("in own add", 1, ""),
        ("in MTE2_V add V_MTE3 out", 2, "in add"),
        ("in MTE2_V add V_MTE3 out V_MTE2", 2, "add"),
        ("in MTE2_V add V_MTE3 out V_MTE2 MTE3_V", 2, ""),
        ("in MTE2_V add V_MTE3 out MTE3_MTE2", 2, ""),
        ("in MTE2_V V_MTE3 a-out", 1, ""),
        ("in V_MTE3 MTE2_V a-out", 1, "a-out"),
        ("clear half-in", 1, "half-in"),
        ("clear-rest half-in MTE2_V add V_MTE3 out", 1, ""),
        ("fill V_MTE3 out back-in", 1, "back-in"),
        ("fill V_MTE3 out MTE3_MTE2 back-in", 1, ""),
        ("in peek", 1, "peek"),
        ("in MTE2_S peek add", 1, ""),
        ("fill V_S poke out", 1, "out"),
        ("fill V_S poke S_MTE3 out", 1, ""),
        ("in set", 1, "set"),
        ("set set wait wait", 1, "set"),
    ],
)
def test_flags_and_barriers(found, tmp_path, steps, trips, blamed):
    assert found(launch, tmp_path, steps, trips) == [("unpaired-event", STEPS[step]) for step in blamed.split()]


def test_the_message_names_the_flag_that_is_missing(tmp_path):
    told = "pipe V reads a local tensor that pipe MTE2 writes at line", "asc.data_copy(a, x, 64)", "HardEvent.MTE2_V"
    with fails("unpaired-event", *told):
        launch(tmp_path, "in add", auto_sync=True)


@pytest.mark.parametrize("steps", ["in add out set", "in wait add out"])
def test_a_kernel_whose_compiler_replaces_the_flags(found, tmp_path, steps):
    assert found(launch, tmp_path, steps, insert_sync=True) == []


@pytest.mark.parametrize("name", ["check", "numpy", "cpp"])
def test_a_wait_with_no_set_hangs_on_every_backend(tmp_path, name):
    with ascendcore.use(name), fails("deadlock", "pipe V waits for flag 2 of MTE2_V", at="wait_flag"):
        launch(tmp_path, "in set wait-2 add")


def test_the_part_of_a_tensor_that_was_not_copied_in(found, tmp_path):
    assert found(launch, tmp_path, "half-in ALL add ALL out") == [("undefined-value", STEPS["out"])]
    assert f"reads UB that nothing has written: {STEPS['add']}" in found.text


@asc.jit
def queued(source: asc.GlobalAddress, target: asc.GlobalAddress, pitch: int, how: asc.ConstExpr[str]):
    x, out = asc.GlobalTensor(), asc.GlobalTensor()
    x.set_global_buffer(source)
    out.set_global_buffer(target + asc.get_block_idx() * pitch)
    pipe, inbox, outbox = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 2), asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(inbox, 2, 64)
    pipe.init_buffer(outbox, 2, 64)
    for trip in range(4):
        a = inbox.alloc_tensor(asc.float32)
        if how != "late copy":
            asc.data_copy(a, x[trip * 16 :], 16)
        inbox.enque(a)
        if how == "late copy":
            asc.data_copy(a, x[trip * 16 :], 16)
        a = inbox.deque(asc.float32)
        b = outbox.alloc_tensor(asc.float32)
        if how == "early free":
            inbox.free_tensor(a)
        asc.adds(b, a, a.get_value(0) if how == "scalar" else 0.0, 16)
        if how != "early free":
            inbox.free_tensor(a)
        if how != "no enque":
            outbox.enque(b)
            b = outbox.deque(asc.float32)
        asc.data_copy(out[trip * 16 :], b, 16)
        outbox.free_tensor(b)


@pytest.mark.parametrize(
    ("how", "blamed"),
    [("right", None), ("scalar", None), ("late copy", "adds"), ("early free", "copy(a"), ("no enque", "copy(out")],
)
def test_queues(found, how, blamed):
    findings = found(queued[2], np.ones(64, np.float32), np.zeros(128, np.float32), 64, how)
    assert [(code, blamed in line) for code, line in findings] == [("unpaired-event", True)] * bool(blamed)


def test_cores_whose_outputs_overlap(found):
    findings = found(queued[2], np.arange(64, dtype=np.float32), np.zeros(128, np.float32), 56, "right")
    assert findings == [("race", "asc.data_copy(out[trip * 16 :], b, 16)")]


def test_an_offset_that_wraps(found):
    findings = found(queued[5], np.ones(64, np.float32), np.zeros(128, np.float32), 2**30, "right")
    assert ("int-overflow", "out.set_global_buffer(target + asc.get_block_idx() * pitch)") in findings


@asc.jit
def neighbours(cells: asc.GlobalAddress, meets: asc.ConstExpr[bool]):
    shared, me = asc.GlobalTensor(), asc.get_block_idx()
    shared.set_global_buffer(cells)
    shared.set_value(16 * me, me)  # each core has a cache line of its own
    if meets:
        asc.sync_all()
    shared.set_value(16 * (4 + me), shared.get_value((me + 1) % 4 * 16))


def test_a_barrier_across_cores(found):
    cells = np.zeros(128, np.int32)
    assert [code for code, _ in found(neighbours[4], cells, False)] == ["race"]
    assert found(neighbours[4], cells, True) == []
    same(cells[64::16], [1, 2, 3, 0])
