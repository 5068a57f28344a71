"""`pypto.runtime`, which launches what `pypto.function` has recorded."""

from ascendcore.dialects.pypto.errors import PyptoRtError
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.dialects.pypto.tracing import function
from ascendcore.dialects.pypto.types import RunMode

__all__ = ["RunMode", "_device_fini", "_device_init", "_device_run_once_data_from_host", "_device_synchronize"]
__tracebackhide__ = True


def _device_init() -> None:
    """There is no device to set up."""


def _device_fini() -> None:
    function.latest = None


def _device_synchronize() -> None:
    """Every launch has finished when it returns."""


def _device_run_once_data_from_host(*args: object) -> None:
    tensors = [each for each in args if isinstance(each, Tensor) and each.data is not None]
    if len(tensors) < len(args):
        raise PyptoRtError("each argument must be a pypto.Tensor from pypto.from_torch")
    if function.latest is None:
        raise PyptoRtError("there is no kernel to run; record one with `with pypto.function(...)`")
    function.latest.launch(tensors)
