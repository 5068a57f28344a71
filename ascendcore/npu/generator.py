"""The device's random generators."""

import random
from typing import Any, Self

import torch

from ascendcore.npu.marks import names_npu

_TorchGenerator = torch._C.Generator


class NpuGenerator(torch._C.Generator):
    """Its state is a seed and an offset, as on the device, since kernels that call `tl.philox` take theirs from it."""

    _seed = torch.initial_seed()
    _offset = 0

    @property
    def device(self) -> Any:
        return torch.device("npu", 0)

    def manual_seed(self, seed: int) -> Self:
        self._seed, self._offset = int(seed) % 2**64, 0
        return self

    def seed(self) -> int:
        return self.manual_seed(super().seed()).initial_seed()

    def initial_seed(self) -> int:
        return int(self._seed)

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Self:
        self._offset = offset
        return self

    def get_state(self) -> Any:
        return torch.tensor([self._seed, self._offset], dtype=torch.uint64, device="cpu").view(torch.uint8)

    def set_state(self, state: Any) -> Self:
        self._seed, self._offset = state.view(torch.uint64).tolist()
        return self

    def next_stream(self) -> Any:
        """A CPU generator for one call of torch."""
        self._offset += 4
        return _TorchGenerator().manual_seed(random.Random(self._seed << 64 | self._offset).getrandbits(63))


class _LikeTorchs(type(_TorchGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _TorchGenerator)

    def __call__(cls, device: object = "cpu") -> Any:
        return NpuGenerator() if names_npu(device) else _TorchGenerator(device)


Generator = _LikeTorchs("Generator", (_TorchGenerator,), {"__module__": "torch"})
"""`torch.Generator`, which also takes "npu"."""
