"""`tl.device_print`."""

from typing import Any

import numpy as np

from ascendcore.diagnostics import require
from ascendcore.dialects.triton.tensor import to_tensor
from ascendcore.frontend.debugging import Program, at_run_time

__all__ = ["device_print"]


def device_print(prefix: str, *args: object, hex: bool = False) -> None:
    """One line for each value, where the device's own format is not documented."""
    require(isinstance(prefix, str), f"the first argument of device_print is a string, not {prefix!r}")

    def shown(array: Any) -> str:
        if not hex:
            return np.array2string(array, separator=", ", threshold=array.size)
        digits = {"all": lambda bits: f"{bits:#0{2 + 2 * array.itemsize}x}"}
        return np.array2string(array.view(f"u{array.itemsize}"), separator=", ", threshold=array.size, formatter=digits)  # type: ignore[arg-type]

    def show(program: Program, *values: object) -> None:
        print(f"pid {program} {prefix.strip()}", *(shown(np.asarray(value)) for value in values))

    at_run_time(show, *map(to_tensor, args))
