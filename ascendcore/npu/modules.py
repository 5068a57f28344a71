"""The import paths of `torch_npu`."""

from ascendcore.dialects.modules import StandIn

MODULES: dict[str, StandIn] = {
    "torch_npu": StandIn((f"{__package__}.package",)),
    "torch_npu.npu": StandIn((f"{__package__}.device",)),
    "torch_npu.npu.utils": StandIn((f"{__package__}.device",)),
    "torch_npu.profiler": StandIn((f"{__package__}.profiler",)),
}
