"""One specialisation of a kernel, as the toolchain gets it."""

import functools
import hashlib
import json
import os
import textwrap
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ascendcore.backend import Call, Chip
from ascendcore_npuir.sources import Encoder, Json, NotPortable, head_of

_ALIGNMENT = 16
_VARIABLES = """
    TRITON_ALL_BLOCKS_PARALLEL TRITON_ALLOW_NON_CONSTEXPR_GLOBALS TRITON_DEBUG TRITON_DEFAULT_FP_FUSION
    TRITON_DISABLE_FFTS TRITON_ENABLE_LIBDEVICE_SIMT TRITON_ENABLE_SANITIZER
""".split()
"""Those that change what the toolchain compiles. It sees no other that starts with TRITON_."""


@attrs.frozen(eq=False)
class Job:
    table: list[dict[str, Json]]
    """The first entry is the kernel."""
    arguments: Mapping[str, Json]
    constants: tuple[str, ...]
    """The arguments that are compiled in."""
    options: Mapping[str, Json]
    environment: Mapping[str, str]
    chip: str
    family: str

    @functools.cached_property
    def text(self) -> str:
        return json.dumps(attrs.asdict(self, recurse=False))

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def specialisation(self) -> tuple[str, ...]:
        """A line for a finding, if there is anything to say."""
        ones_last = sorted(self.constants, key=lambda name: self.arguments[name] == 1)  # strides would fill the line
        values = {name: self.arguments[name] for name in ones_last} | dict(self.options)
        listed = ", ".join(f"{name}={value!r}" for name, value in values.items() if not isinstance(value, list))
        return (textwrap.shorten(f"compiled with {listed}", 300, placeholder=" ..."),) if listed else ()


def job_for(call: Call, chip: Chip) -> Job:
    """Raises `NotPortable`."""
    if call.dialect != "triton":
        raise NotPortable(f"the toolchain takes Triton kernels, and this one is written with {call.dialect}")
    encoder, arguments, constants = Encoder(), {}, []
    encoder.encode(call.function, call.function.fn.__name__)
    for param in call.function.params:
        value, where = call.arguments[param.name], f"argument {param.name!r}"
        if param.is_constexpr:
            arguments[param.name] = encoder.encode(value, where)
        else:
            arguments[param.name] = _run_time(value, encoder, where, is_specialised=not param.do_not_specialize)
        if param.is_constexpr or (type(arguments[param.name]), arguments[param.name]) == (int, 1):
            constants.append(param.name)
    options = {
        name: encoder.encode(value, f"option {name!r}") for name, value in call.options.items() if name != "stream"
    }
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    return Job(encoder.table, arguments, tuple(constants), options, environment, chip.name, chip.family)


def _run_time(value: Any, encoder: Encoder, where: str, *, is_specialised: bool) -> Json:
    """One value stands for all those that the vendor's launcher treats alike."""
    match value.item() if isinstance(value, np.generic) else value:
        case bool(flag):
            return flag
        case int(number):
            return _like(number, is_specialised=is_specialised)
        case float():
            return 0.5
        case tuple():
            return head_of(value) + [_run_time(each, encoder, where, is_specialised=is_specialised) for each in value]
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":  # a warm-up takes one for a tensor
        return ["tensor", str(value), 0]
    if (address := _address(value)) is None:
        return encoder.encode(value, where)
    return ["tensor", str(value.dtype), _ALIGNMENT // 2 if is_specialised and address % _ALIGNMENT else 0]


def _like(number: int, *, is_specialised: bool) -> int:
    """The launcher tells apart the integer types, 1, and multiples of 16."""
    if is_specialised and number == 1:
        return 1
    least = 0 if -(2**31) <= number < 2**31 else 2**32 if number < 2**63 else 2**63
    return least + (_ALIGNMENT if is_specialised and number % _ALIGNMENT == 0 else 3)


def _address(value: Any) -> int | None:
    """As far as its alignment goes. The device aligns every storage."""
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    if hasattr(value, "storage_offset"):
        return int(value.storage_offset() * value.element_size())
    return int(value.data_ptr()) if hasattr(value, "data_ptr") else None
