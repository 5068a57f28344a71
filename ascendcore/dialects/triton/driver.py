"""`triton.runtime.driver`: questions about the device, answered for the chosen chip."""

import importlib
import types
from typing import Any

import attrs

from ascendcore import config
from ascendcore.dialects.triton.testing import do_bench

__all__ = ["GPUTarget", "NPUDriver", "NPUUtils", "active", "driver", "get_ascend_arch_from_env"]


@attrs.frozen
class GPUTarget:
    backend: str
    arch: str
    warp_size: int


class NPUUtils:
    def get_arch(self) -> str:
        return config.settings().chip.name

    def get_aicore_num(self) -> int:
        return config.settings().chip.cube_cores

    def get_aivector_core_num(self) -> int:
        """Twice the cube cores, even on a chip that has fewer."""
        return 2 * self.get_aicore_num()

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": 1,
            "num_aicore": self.get_aicore_num(),
            "num_vectorcore": self.get_aivector_core_num(),
        }


class NPUDriver:
    utils = NPUUtils()

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("npu", self.utils.get_arch(), 0)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        self.get_device_interface().set_device(device)

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("npu", self.get_current_device())

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").npu

    def get_benchmarker(self) -> object:
        return do_bench


active = NPUDriver()
driver = types.SimpleNamespace(active=active)
get_ascend_arch_from_env = active.utils.get_arch
