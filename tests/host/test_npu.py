import concurrent.futures
import copy

import pytest
import torch
import torch_npu
import triton.language as tl

import ascendcore
import triton


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).npu(),
        lambda: torch.ones(2).to("npu:0"),
        lambda: torch.ones(2).to(torch.device("npu"), torch.float16),
        lambda: torch.ones(2).to(device="npu", non_blocking=True),
        lambda: torch.ones(2).to(torch.ones(1).npu()),
        lambda: torch.ones(2).type_as(torch.ones(1).npu()),
        lambda: torch.ones(2, device=torch.npu.current_device()),
        lambda: torch.tensor([1, 1], device="npu"),
        lambda: torch.ones_like(torch.zeros(2).npu()),
        lambda: torch.zeros(1).npu().new_ones(2),
        lambda: (torch.zeros(3).npu() + 1)[1:].to(torch.float16),
        lambda: torch.cat([torch.ones(1).npu()] * 2),
        lambda: torch.ones(2, 2).npu().max(0).values,
        lambda: copy.deepcopy(torch.ones(2).npu()),
        lambda: torch.nn.LayerNorm(2).npu().weight,
        lambda: torch.nn.LayerNorm(2, device="npu").weight,
        lambda: torch.rand(2, device="npu", generator=torch.Generator(device="npu")).ceil(),
        lambda: torch.ones(2, pin_memory=True).pin_memory().npu(),
    ],
)
def test_ways_onto_the_device_and_back(make):
    tensor = make()
    assert (tensor.device, tensor.is_npu, tensor.is_cpu) == (torch.device("npu:0"), True, False)
    assert (tensor.cpu().device.type, tensor.to("cpu").is_npu, tensor.tolist()) == ("cpu", False, [1, 1])


def test_crossing_copies_and_staying_does_not():
    host = torch.zeros(2)
    for moved in (host.npu(), torch.as_tensor(host, device="npu")):
        moved += 1
        moved.cpu().add_(5)
        assert moved.npu() is moved
        assert (host.tolist(), moved.tolist()) == ([0, 0], [1, 1])
    assert not host.copy_(moved).is_npu


def test_the_default_device():
    with torch.device("npu"):
        assert (torch.ones(1).is_npu, torch.ones(1, device="cpu").is_npu) == (True, False)
    assert not torch.ones(1).is_npu


@triton.jit
def scale(x, out, factor):
    tl.store(out + tl.arange(0, 2), tl.load(x + tl.arange(0, 2)) * factor)


def scaled(x, factor):
    assert x.is_npu
    out = torch.empty(2, device=x.device)
    scale[(1,)](x.contiguous(), out, factor)
    return out


class Triple(torch.autograd.Function):
    forward = backward = staticmethod(lambda _, x: scaled(x, 3.0))


def test_kernels_in_a_backward_pass_and_an_optimizer():
    x = torch.ones(2, device="npu", requires_grad=True)
    Triple.apply(x).sum().backward()
    assert (x.grad.tolist(), x.grad.is_npu) == ([3, 3], True)
    torch.optim.Adam([x], lr=0.5).step()
    torch.testing.assert_close(x.detach().cpu(), torch.full((2,), 0.5))


def test_the_device_in_another_thread():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: scaled(torch.ones(2, device="npu"), 2.0).tolist()).result() == [2, 2]


def test_autocast():
    with torch.autocast("npu", dtype=torch.bfloat16):
        assert (torch.ones(2, 2).npu() @ torch.ones(2, 2).npu()).dtype is torch.bfloat16


def test_devices_streams_events_and_the_profiler():
    assert (torch.npu.is_available(), torch.npu.device_count(), torch.npu.get_device_name()) == (True, 1, "Ascend910B1")
    torch_npu.npu.utils.set_device("npu:0")
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    activities = [torch_npu.profiler.ProfilerActivity.NPU]
    with torch.npu.stream(torch.npu.Stream()), torch_npu.profiler.profile(activities=activities) as profile:
        start.record()
        profile.step()
        end.record()
    torch.npu.current_stream().synchronize()
    assert start.elapsed_time(end) >= 0
    with pytest.raises(ascendcore.AscendcoreError, match="no NPU 1"):
        torch.ones(1, device="npu:1")


def test_a_vendor_operator_says_that_it_is_missing():
    with pytest.raises(ascendcore.AscendcoreError, match="npu_rms_norm is one of the vendor's operators"):
        torch_npu.npu_rms_norm(torch.ones(1))
