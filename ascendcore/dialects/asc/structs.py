"""Records that the host fills and a kernel reads. The kernel works on a copy."""

import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import attrs

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.asc.objects import Unique, expect
from ascendcore.dialects.asc.scalar import PlainValue, is_number, number
from ascendcore.dialects.asc.types import DataType, scalar_type
from ascendcore.frontend import Cell
from ascendcore.ir import DType, Number, Value
from ascendcore.ir.builder import is_building

__all__ = ["Field", "Struct", "StructField"]

_REQUIRED = inspect.Parameter.empty


@attrs.frozen
class Field:
    dtype: DataType
    default: object = _REQUIRED
    name: str | None = None
    enum: str | None = None

    def hold(self, given: Any) -> object:
        if is_building():
            return number(given, self.dtype)
        dtype = scalar_type(self.dtype)
        is_whole = is_number(given) and hasattr(given, "__index__")
        fits = is_number(given) if dtype.is_float else is_whole and dtype.min <= given <= dtype.max
        require(fits, f"a field of {self.dtype} cannot hold {given!r}")
        return dtype.convert(float(given) if dtype.is_float else int(given))


@attrs.frozen
class StructField:
    struct_cls: type["Struct"]
    default: "Struct | None" = None
    name: str | None = None


class Struct(Unique):
    struct_fields: ClassVar[dict[str, Field | StructField]] = {}

    __hash__ = None  # type: ignore[assignment]

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls.struct_fields = {name: each for name, each in vars(cls).items() if isinstance(each, Field | StructField)}
        require(cls.struct_fields, f"the struct {cls.__name__} has no fields")
        for name in cls.struct_fields:
            delattr(cls, name)

    def __init__(self, **fields: object) -> None:
        members: dict[str, Cell[object] | Struct] = {}
        vars(self)["_members"] = members
        for name, field in self.struct_fields.items():
            if isinstance(field, StructField):
                members[name] = field.struct_cls._like(fields.pop(name, field.default))
                continue
            given = fields.pop(name, 0 if field.default is _REQUIRED and is_building() else field.default)
            require(given is not _REQUIRED, f"the field {name!r} of {type(self).__name__} has no default")
            members[name] = Cell(field.hold(given), name)
        for name in fields:
            raise Refusal(unknown_name("field", name, members))

    @classmethod
    def _like(cls, other: object) -> Self:
        source = None if other is None else expect("this field", other, cls)
        return cls(**{name: getattr(source, name) for name in cls.struct_fields if source is not None})

    def __getattr__(self, name: str) -> Any:
        if name not in self.struct_fields:
            raise AttributeError(unknown_name("field", name, self.struct_fields))
        member = self._members[name]
        return member.get() if isinstance(member, Cell) else member

    def __setattr__(self, name: str, given: object) -> None:
        field = self.struct_fields.get(name)
        if field is None:
            raise AttributeError(unknown_name("field", name, self.struct_fields))
        if isinstance(field, Field):
            self._members[name].set(field.hold(given))
            return
        source = expect(name, given, field.struct_cls)
        for inner in source.struct_fields:
            setattr(self._members[name], inner, getattr(source, inner))


def numbers_in(struct: Struct, path: str) -> Iterator[tuple[str, Number, DType]]:
    """Each field, at any depth, with its path."""
    for name, field in struct.struct_fields.items():
        if isinstance(field, StructField):
            yield from numbers_in(getattr(struct, name), f"{path}.{name}")
        else:
            yield f"{path}.{name}", getattr(struct, name), scalar_type(field.dtype)


def struct_of(kind: type[Struct], values: Iterator[Value]) -> Struct:
    """The inverse of `numbers_in`, inside a kernel."""
    return kind(
        **{
            name: struct_of(field.struct_cls, values) if isinstance(field, StructField) else PlainValue(next(values))
            for name, field in kind.struct_fields.items()
        }
    )
