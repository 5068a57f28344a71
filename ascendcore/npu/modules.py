"""The import paths of `torch_npu`, and of the toolkit's table of the chip."""

from ascendcore.dialects.modules import StandIn

MODULES: dict[str, StandIn] = {
    "torch_npu": StandIn((f"{__package__}.package",)),
    "torch_npu.npu": StandIn((f"{__package__}.device",)),
    "torch_npu.npu.amp": StandIn((f"{__package__}.amp",)),
    "torch_npu.npu.utils": StandIn((f"{__package__}.device",)),
    "torch_npu.profiler": StandIn((f"{__package__}.profiler",)),
    "tbe": StandIn(),
    "tbe.common": StandIn(),
    "tbe.common.platform": StandIn((f"{__package__}.soc",)),
    "asc_op_compile_base": StandIn(),
    "asc_op_compile_base.common": StandIn(),
    "asc_op_compile_base.common.platform": StandIn((f"{__package__}.soc",)),
}
