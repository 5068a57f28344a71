"""Advice to the device's compiler. It stays in the IR for checks to read, and costs a backend nothing."""

from ascendcore.ir import Value, op


@op(observable=True)
def compile_hint(tile: Value, name: str, value: object) -> None:
    """Annotates `tile`. Only "overflow_mode" changes a value: "saturate" makes the cast that gave `tile` saturate."""


@op(observable=True)
def debug_barrier(mode: str | None) -> None:
    """Orders the accesses of one core, which here are in order anyway."""


compile_hint.default_rule = debug_barrier.default_rule = lambda **_: None
