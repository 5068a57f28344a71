"""`triton.tools.get_ascend_devices`. As on the device, its answer is fixed when it is first imported."""

from ascendcore import config

__all__ = ["is_compile_on_910_95"]

is_compile_on_910_95 = config.settings().chip.family == "A5"
