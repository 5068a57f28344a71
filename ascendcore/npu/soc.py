"""The CANN toolkit's table of the chip, from which libraries of kernels choose their block sizes."""

from ascendcore import config
from ascendcore.diagnostics import AscendcoreError, unknown_name

__all__ = ["get_soc_spec", "set_current_compile_soc_info"]

_FIELDS = {
    "UB_SIZE": "ub",
    "L1_SIZE": "l1",
    "L0A_SIZE": "l0a",
    "L0B_SIZE": "l0b",
    "L0C_SIZE": "l0c",
    "FULL_SOC_VERSION": "name",
}


def get_soc_spec(key: str) -> object:
    if key not in _FIELDS:
        raise AscendcoreError(f"get_soc_spec: {unknown_name('key', key, _FIELDS)}")
    return getattr(config.settings().chip, _FIELDS[key])


def set_current_compile_soc_info(soc_version: str, *_: object, **__: object) -> None:
    if soc_version != (chosen := config.settings().chip.name):
        raise AscendcoreError(f"the chip is {chosen}, not {soc_version!r}; choose another with --chip")
