"""How a PyAsc kernel calls an op, such as a plugin's."""

from collections.abc import Mapping
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time
from ascendcore.dialects.asc.tensors import BaseTensor, GlobalAddress
from ascendcore.dialects.asc.types import DataType, scalar_type
from ascendcore.frontend.op_calls import results_as, takes_value
from ascendcore.ir import OpSpec, Value


def call_op(spec: OpSpec[..., Any], arguments: Mapping[str, object]) -> object:
    """PyAsc has no tiles, so values are scalars. A tensor arrives as it does for an instruction."""

    def scalar(result: Value) -> PlainValue:
        if result.rank:
            text = f"the op {spec.name!r} gives {result.type}, and a PyAsc kernel holds only scalars"
            raise Refusal(text, code="unsupported", hint="have the op write to a tensor")
        return PlainValue(result)

    given = {
        name: at_run_time(each).value if takes_value(spec, name) else _in_ir(each) for name, each in arguments.items()
    }
    return results_as(scalar, spec(**given))


def _in_ir(thing: object) -> object:
    match thing:
        case tuple() | list():
            return tuple(map(_in_ir, thing))
        case PlainValue():
            return thing.value
        case GlobalAddress():
            return thing.place
        case BaseTensor():
            return thing.operand
        case DataType():
            return scalar_type(thing)
    return thing
