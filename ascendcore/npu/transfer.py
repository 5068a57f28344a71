"""`torch_npu.contrib.transfer_to_npu`, after which a program written for CUDA uses the NPU."""

import torch

from ascendcore.npu import amp, device, graphs, marks


def transfer_to_npu() -> None:
    marks.device_types.append("cuda")
    for ours, theirs in ((device, torch.cuda), (graphs, torch.cuda), (amp, torch.cuda.amp)):
        vars(theirs).update({name: getattr(ours, name) for name in ours.__all__})
    torch.cuda.CUDAGraph = graphs.NPUGraph
    torch.Tensor.cuda, torch.Tensor.is_cuda = torch.Tensor.npu, torch.Tensor.is_npu
    torch.nn.Module.cuda = torch.nn.Module.npu
