"""Every path under which PyPTO's names can be imported."""

import functools
import sys

import attrs

from ascendcore.dialects.modules import OPEN, ModuleContents, from_package

_OPERATIONS = "mrgsort quant_mx sort32"
_FUNCTIONS = """
    scaled_mm
    Function get_current_function get_last_function SatStatus verify pass_verify_print pass_verify_save
    get_current_scope get_global_config set_global_config get_options_tree
    ConfigScope ConvParams ConvTile CubeTile PassConfigKey PassConfigs get_pass_config get_pass_configs
    get_pass_default_config set_pass_config set_pass_default_config
    AtomicRMWMode AtomicType DequantScaleRoundingMode OpType OutType ReduceMode ROUND_DOWN ROUND_UP ScatterMode
    InternalError LogLevel check get_log_level internal_check internal_error log_debug log_error log_event log_fatal
    log_info log_warn raise_error set_log_level value_error
"""
_DISTRIBUTED = """
    create_shmem_signal create_shmem_tensor my_symbolic_pe shmem_barrier_all shmem_clear_data shmem_clear_signal
    shmem_get shmem_put shmem_signal shmem_view shmem_wait_until
"""

METHODS_NOT_BUILT = frozenset(f"{_OPERATIONS} base copy id logical_tensor set_logical_tensor to_tensor".split())


def hide_submodule() -> None:
    """As an attribute, `pypto.symbolic_scalar` is the class. The module of that name can still be imported from."""
    package = vars(sys.modules["pypto"])
    package["symbolic_scalar"] = package["SymbolicScalar"]


_ours = functools.partial(from_package, __package__)


MODULES: dict[str, ModuleContents] = {
    "pypto": attrs.evolve(
        _ours("types symbolic options functions control jit tracing host", _OPERATIONS + _FUNCTIONS),
        on_import=f"{__name__}:hide_submodule",
    ),
    "pypto.distributed": _ours("", _DISTRIBUTED),
    "pypto.error": _ours("errors"),
    "pypto.experimental": _ours("experimental", "nop shmem_load shmem_store"),
    "pypto.frontend": _ours("jit frontend"),
    "pypto.operation": _ours("functions internals"),
    "pypto.pypto_impl": attrs.evolve(_ours("internals"), is_open=True),
    "pypto.runtime": _ours("runtime", "verify"),
    "pypto.symbolic_scalar": _ours("symbolic"),
    "pypto_pro": OPEN,
}
