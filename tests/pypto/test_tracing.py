"""`with pypto.function(...)`, in which Python itself runs the kernel."""

import pypto
import pytest
import torch

from support import fails

FP32 = pypto.DT_FP32
X = torch.arange(80.0).view(10, 8)


def run(*tensors):
    pypto.runtime._device_run_once_data_from_host(*map(pypto.from_torch, tensors))
    return tensors[-1]


def test_one_recording_serves_every_extent_of_a_dynamic_axis(interpreter):
    x, out = (pypto.from_torch(X, dynamic_axis=[0]) for _ in range(2))
    with pypto.function("double", x, out):
        for i in pypto.loop(0, x.shape[0], 4):
            block = pypto.view(x, [4, 8], [i, 0])
            block.move(block * 2.0)
            pypto.assemble(block, [i, 0], out)
    for rows in (10, 3):
        assert run(X[:rows], torch.zeros(rows, 8)).equal(X[:rows] * 2)


def test_each_path_through_the_conditions_is_recorded(interpreter):
    x, out = pypto.tensor([10, 8], FP32), pypto.tensor([1, 8], FP32)
    with pypto.function("total", x, out):
        total = pypto.tensor([1, 8], FP32)
        for i in pypto.loop(10):
            row = x[i : i + 1]
            if pypto.cond(pypto.is_loop_begin(i)):
                total[:] = row
            elif pypto.cond(i % 2 == 0):
                total[:] = total + row
            if pypto.cond(pypto.is_loop_end(i)):
                out[:] = total * 0.5
    assert run(X, torch.zeros(1, 8)).equal(X[::2].sum(0, keepdim=True) / 2)


def test_arguments_that_share_memory_only_at_the_launch():
    x, out = pypto.tensor([8, 8], FP32), pypto.tensor([8, 8], FP32)
    with pypto.function("turn", x, out) as recording:
        for _ in recording:
            out[:] = pypto.transpose(x, 0, 1)
    both = X[:8].clone()
    assert run(both, both).equal(X[:8].T)


def test_errors_point_at_the_line_and_are_pyptos_own():
    x = pypto.tensor([10, 8], FP32)
    with fails("compile", "cannot be broadcast", at="x + x[:, :3]"), pypto.function("bad", x):
        for _ in pypto.loop(2):
            x + x[:, :3]
    with pytest.raises(pypto.error.PyptoRtError, match="no kernel to run"):
        run(X)
    with fails("unsupported", "cannot leave a pypto.loop"), pypto.function("leaves", x):
        for _ in pypto.loop(2):
            break
    with pytest.raises(pypto.error.FeError, match="contiguous"):
        pypto.from_torch(X.T)


def test_data_that_is_smaller_than_declared(backend):
    x, out = pypto.tensor([10, 8], FP32), pypto.tensor([10, 8], FP32)
    with pypto.function("copy", x, out):
        out[:] = x + 1.0
    with fails("out-of-bounds", "load from 'argument_0'", at="out[:] = x + 1.0"):
        run(X[:9].clone(), torch.zeros(10, 8))
