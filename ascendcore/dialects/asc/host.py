"""`asc.lib.runtime`, for one device on which every launch ends before it returns."""

import enum
from typing import Any

from ascendcore import config
from ascendcore.diagnostics import require
from ascendcore.dialects.asc.config import Platform

__all__ = [
    "Stream", "create_stream", "current_device", "current_platform", "current_stream", "default_device",
    "destroy_stream", "device_count", "get_soc_version", "is_available", "is_initialized", "reset_device", "set_device",
    "set_soc_version", "synchronize", "synchronize_device", "use_model", "use_npu",
]  # fmt: skip


class Stream:
    pass


_STREAM = Stream()


def current_stream(device_id: int | None = None) -> Stream:
    return _STREAM


def create_stream(priority: int = 0) -> Stream:
    return Stream()


def current_platform() -> str:
    return config.settings().chip.name


def get_soc_version() -> enum.Enum:
    """PyAsc's own enumeration lacks the newer chips."""
    name: Any = current_platform()
    members: Any = Platform if name in Platform.__members__ else enum.Enum("Platform", {name: name})
    found: enum.Enum = members[name]
    return found


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device_id: int) -> None:
    require(device_id == 0, f"there is one device, so there is no device {device_id}")


def is_available() -> bool:
    return True


def _nothing_to_do(*args: object, **kwargs: object) -> None:
    pass


default_device, is_initialized = current_device, is_available
synchronize = synchronize_device = destroy_stream = reset_device = _nothing_to_do
use_model = use_npu = set_soc_version = _nothing_to_do
