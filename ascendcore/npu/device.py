"""`torch.npu`: one device, whose work is always finished by the time that a call returns."""

import collections
import contextlib
import time
import types
from typing import Any, Self

import torch

from ascendcore.config import settings
from ascendcore.diagnostics import AscendcoreError
from ascendcore.npu.generator import NpuGenerator

__all__ = [
    "Event", "Stream", "StreamContext", "_is_in_bad_fork", "config", "conv", "current_device", "current_stream",
    "default_generators", "default_stream", "device", "device_count", "device_of", "empty_cache",
    "get_amp_supported_dtype", "get_autocast_dtype", "get_device_capability", "get_device_name",
    "get_device_properties", "get_mm_bmm_format_nd", "get_rng_state", "get_rng_state_all", "get_soc_version", "init",
    "initial_seed", "ipc_collect", "is_autocast_enabled", "is_available", "is_bf16_supported", "is_initialized",
    "is_jit_compile_false", "is_support_inf_nan", "manual_seed", "manual_seed_all", "matmul", "max_memory_allocated",
    "max_memory_reserved", "mem_get_info", "memory_allocated", "memory_reserved", "memory_stats",
    "reset_accumulated_memory_stats", "reset_max_memory_allocated", "reset_peak_memory_stats", "seed", "seed_all",
    "set_compile_mode", "set_device", "set_mm_bmm_format_nd", "set_op_timeout_ms", "set_option", "set_rng_state",
    "set_rng_state_all", "set_stream", "stream", "synchronize",
]  # fmt: skip

_NOMINAL_MEMORY = 64 << 30
_SOC_VERSIONS = {
    f"Ascend{model}": first + place
    for first, models in {
        220: "910B1 910B2 910B2C 910B3 910B4 910B4-1",
        240: "310B1 310B2 310B3 310B4",
        250: "910_9391 910_9392 910_9381 910_9382 910_9372 910_9362",
    }.items()
    for place, model in enumerate(models.split())
}
_A5_VERSION = 260

matmul = types.SimpleNamespace(allow_hf32=False, format_nd=True)
conv = types.SimpleNamespace(allow_hf32=False)
config = types.SimpleNamespace(allow_internal_format=False)
default_generators = (NpuGenerator(),)


def index_of(which: Any) -> int:
    index = which if isinstance(which, int | None) else torch.device(which).index
    if index not in (None, -1, 0):
        raise AscendcoreError(f"there is no NPU {index}: ascendcore stands in for one device, npu:0")
    return 0


def _nothing(*_: object, **__: object) -> None:
    pass


init = synchronize = empty_cache = ipc_collect = set_compile_mode = set_option = set_stream = _nothing
reset_peak_memory_stats = reset_max_memory_allocated = reset_accumulated_memory_stats = _nothing
set_op_timeout_ms = _nothing
get_device_capability = _nothing  # an NPU has none


def _zero(*_: object, **__: object) -> int:
    return 0


current_device = memory_allocated = memory_reserved = max_memory_allocated = max_memory_reserved = _zero


def is_available() -> bool:
    return True


is_initialized = is_bf16_supported = is_support_inf_nan = is_jit_compile_false = is_available


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    return 1


def set_device(device: object) -> None:
    index_of(device)


def device(device: object) -> contextlib.nullcontext[None]:
    index_of(device)
    return contextlib.nullcontext()


def device_of(tensor: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def get_device_name(device: object = None) -> str:
    return settings().chip.name


def get_soc_version() -> int:
    chip = settings().chip
    return _A5_VERSION if chip.family == "A5" else _SOC_VERSIONS[chip.name]


def get_device_properties(device: object = None) -> types.SimpleNamespace:
    chip = settings().chip
    cores = {"cube_core_num": chip.cube_cores, "vector_core_num": chip.vector_cores}
    return types.SimpleNamespace(
        name=chip.name, total_memory=_NOMINAL_MEMORY, multi_processor_count=chip.vector_cores, **cores
    )


def mem_get_info(device: object = None) -> tuple[int, int]:
    return _NOMINAL_MEMORY, _NOMINAL_MEMORY


def memory_stats(device: object = None) -> dict[str, int]:
    return collections.defaultdict(int)


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


def is_autocast_enabled() -> bool:
    return bool(torch.is_autocast_enabled("npu"))


def get_autocast_dtype() -> Any:
    return torch.get_autocast_dtype("npu")


def set_mm_bmm_format_nd(is_nd: bool = True) -> None:
    matmul.format_nd = is_nd


def get_mm_bmm_format_nd() -> bool:
    return bool(matmul.format_nd)


def manual_seed(seed: int) -> None:
    """Unless a call names a generator, torch's own functions draw from the CPU's."""
    torch.default_generator.manual_seed(int(seed))
    default_generators[0].manual_seed(seed)


def seed() -> None:
    manual_seed(torch.default_generator.seed())


manual_seed_all, seed_all = manual_seed, seed
initial_seed = default_generators[0].initial_seed


def get_rng_state(device: object = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(new_state: Any, device: object = None) -> None:
    torch.set_rng_state(new_state)


def get_rng_state_all() -> list[Any]:
    return [get_rng_state()]


def set_rng_state_all(new_states: list[Any]) -> None:
    set_rng_state(new_states[0])


class Event:
    __init__ = wait = synchronize = _nothing
    _time = 0.0

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds of this CPU."""
        return 1000 * (end_event._time - self._time)


class Stream:
    __init__ = synchronize = wait_event = wait_stream = __exit__ = _nothing
    npu_stream = device_index = 0

    def __enter__(self) -> Self:
        return self

    @property
    def device(self) -> Any:
        return torch.device("npu", 0)

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event


_STREAM: Stream = Stream()


def current_stream(device: object = None) -> Stream:
    return _STREAM


default_stream = current_stream


def stream(stream: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


StreamContext = stream
