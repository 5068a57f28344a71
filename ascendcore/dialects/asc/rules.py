"""What Python's own syntax and built-ins mean inside a PyAsc kernel."""

import ast
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc import control
from ascendcore.dialects.asc.arrays import Array
from ascendcore.dialects.asc.matmul import Matmul
from ascendcore.dialects.asc.objects import Undecided
from ascendcore.dialects.asc.op_calls import call_op
from ascendcore.dialects.asc.params import Record
from ascendcore.dialects.asc.queues import TBuf, TPipe, TQueBind
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time, converted, is_number, own_type, truth
from ascendcore.dialects.asc.structs import Struct
from ascendcore.dialects.asc.tensors import LocalTensor
from ascendcore.dialects.asc.types import ConstExpr
from ascendcore.dialects.modules import NotBuilt
from ascendcore.frontend import Dialect, Traced
from ascendcore.ir import Value, dtypes

_METHODS_NOT_BUILT: dict[Any, tuple[str, ...]] = {
    LocalTensor: ("print", "to_file"),
    TPipe: ("get_base_addr",),
    TBuf: ("deque", "enque"),
    (TBuf, TQueBind): ("free_all_event", "init_buf_handle", "init_start_buf_handle"),
    Matmul: ("get_offset_c", "set_sparse_index"),
    Struct: ("addressof", "create_local", "pack"),
}


class _Asc(Dialect):
    replacements = {id(range): control.range}  # noqa: RUF012
    returns_early = False
    call_op = staticmethod(call_op)

    def admit(self, node: ast.expr | ast.stmt) -> None:
        if isinstance(node, ast.BoolOp) and len(node.values) > 2:
            raise Refusal("`and` and `or` take two operands in PyAsc", hint="write (a and b) and c")

    def is_mutable(self, thing: object) -> bool:
        return isinstance(thing, Array | Struct | Record | Undecided | list)

    def unwrap(self, thing: object) -> object:
        return ConstExpr.unwrap(thing)

    def attribute(self, thing: object, name: str) -> object:
        if any(name in names and isinstance(thing, kinds) for kinds, names in _METHODS_NOT_BUILT.items()):
            return getattr(thing, name, NotBuilt(f"{type(thing).__name__}.{name}"))
        return getattr(thing, name)

    def assigned(self, thing: object, annotation: object = None) -> object:
        return thing

    def lift(self, thing: object) -> Traced | None:
        return thing if isinstance(thing, Traced) else at_run_time(thing) if is_number(thing) else None

    def lift_beside(self, thing: Any, other: object) -> Traced | None:
        """A constant widens, so that `total = 0` can start a sum of floats or of int64."""
        if not (is_number(thing) and isinstance(other, PlainValue)):
            return self.lift(thing)
        own, wanted = own_type(thing), other.value.dtype
        wanted = dtypes.float32 if wanted is dtypes.float16 else wanted
        holds_it = wanted.is_float or (own.is_int and wanted.size >= own.size and wanted.min <= thing <= wanted.max)
        return PlainValue(converted(thing, wanted if holds_it else own))

    def condition(self, thing: Traced) -> Value:
        return truth(thing)

    def logical(self, fn: str, *operands: Any) -> object:
        first = PlainValue(truth(operands[0]))
        return first == 0 if fn == "not" else getattr(first, f"logical_{fn}")(operands[1])

    def assertion(self, condition: Traced, message: str) -> None:
        raise Refusal("`assert` takes compile-time values alone in PyAsc", hint="call asc.trap() under an `if`")


ASC = _Asc()
