"""`torch_npu.profiler`. It accepts every call and records nothing, since there is no device to profile."""

import enum
from typing import Any, Self

__all__ = [
    "AiCMetrics", "ExportType", "ProfilerActivity", "ProfilerLevel", "_ExperimentalConfig", "profile", "schedule",
    "tensorboard_trace_handler",
]  # fmt: skip

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = enum.Enum("ProfilerLevel", "Level0 Level1 Level2 Level_none")
ExportType = enum.Enum("ExportType", "Text Db")
AiCMetrics = enum.Enum(
    "AiCMetrics",
    "AiCoreNone PipeUtilization ArithmeticUtilization Memory MemoryL0 MemoryUB MemoryAccess L2Cache "
    "ResourceConflictRatio",
)


def _nothing(*_: Any, **__: Any) -> None:
    pass


class profile:
    __init__ = __exit__ = start = step = stop = export_chrome_trace = _nothing

    def __enter__(self) -> Self:
        return self


_ExperimentalConfig = schedule = tensorboard_trace_handler = _nothing
