"""The text of one IndexOutCast, in each of its four forms."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require, unknown_name

FORMS = ("tile_tensor", "dynamic_aligned", "dynamic_unaligned", "static")

_C_TYPES = {
    "DT_FP32": "float",
    "DT_FP16": "half",
    "DT_BF16": "bfloat16_t",
    "DT_BOOL": "bool",
    **{f"DT_{kind.upper()}{bits}": f"{kind}{bits}_t" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
_RANK = 4


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _one_of(what: str, known: Collection[str]) -> Any:
    def validate(_: object, __: object, name: object) -> None:
        if name is not None and name not in known:
            raise Refusal(unknown_name(what, name, known))

    return validate


@attrs.frozen(kw_only=True)
class IndexOutCast:
    """Shapes have their own rank. A field that the form does not print may be left out."""

    form: str = attrs.field(validator=_one_of("form", FORMS))
    cache_mode: str = attrs.field(validator=_one_of("cache mode", ops.CACHE_MODES))
    block_size: int
    src_var: str
    index_var: str
    dst_var: str | None = None
    src_dtype: str | None = attrs.field(default=None, validator=_one_of("data type", _C_TYPES))
    index_dtype: str | None = attrs.field(default=None, validator=_one_of("data type", _C_TYPES))
    src_shape: Sequence[int] | None = None
    src_raw_shape: Sequence[int] | None = None
    """With the padding of its buffer."""
    src_valid_shape: Sequence[str] | None = None
    src_offset: int = 0
    """In elements, from the start of its buffer."""
    index_shape: Sequence[int] | None = None
    index_raw_shape: Sequence[int] | None = None
    index_valid_shape: Sequence[str] | None = None
    gm_shape: Sequence[int]
    gm_addr_expr: str | None = None
    gm_param_index: int | None = None
    gm_coa_base: int | None = None
    gm_offset_exprs: Sequence[str] | None = None

    def render(self) -> str:
        """One line, with its newline."""
        rank, modes = len(self.gm_shape), (ops.CACHE_MODES.index(self.cache_mode), self.block_size)
        *_, g2, g3 = gm_shape = self._in_4d("gm_shape")
        if self.form == "tile_tensor":
            is_static = not self.gm_offset_exprs and self.gm_coa_base is None
            origin = f"Coord{rank}Dim({_listed([0] * rank if is_static else self._offsets())})"
            return _line("TIndexOutcast", modes, (self._given("dst_var"), self.src_var, self.index_var, origin))
        element, index = (_C_TYPES[self._given(name)] for name in ("src_dtype", "index_dtype"))
        pointers = (
            f"(__gm__ {element}*){self._given('gm_addr_expr')}",
            f"(__ubuf__ {element}*){self.src_var}{f' + {self.src_offset}' if self.src_offset else ''}",
            f"(__ubuf__ {index}*){self.index_var}",
        )
        (_, *raw), index_pitch = self._in_4d("src_raw_shape"), self._in_4d("index_raw_shape")[3]
        if self.form == "dynamic_unaligned":
            v0, v1, _, v3 = self._in_4d("src_valid_shape")
            sizes, valid = (*raw, index_pitch), (v0, v1, v3, *self._of_index("index_valid_shape"))
        else:
            o0, o1, _, o3 = self._in_4d("src_shape")
            sizes, valid = (o0, o1, o3, *raw, *self._of_index("index_shape"), index_pitch), ()
        if self.form == "static":
            return _line("TileOp::TIndexoutcast", (element, index, *sizes, g2, g3, *modes), pointers)
        padding = len(gm_shape) - rank
        pack = (*[1] * padding, self._macro("RAWSHAPE"), *[0] * padding, *self._offsets())
        return _line("TileOp::DynTIndexoutcast", (element, index, *sizes, *modes), (*pointers, *valid, *pack))

    def _given(self, field: str) -> Any:
        require(getattr(self, field) is not None, f"the form {self.form!r} needs the field {field!r}")
        return getattr(self, field)

    def _in_4d(self, field: str) -> list[Any]:
        shape = self._given(field)
        require(1 <= len(shape) <= _RANK, f"{field} must have rank 1 to {_RANK}, not {len(shape)}")
        return [*[1] * (_RANK - len(shape)), *shape]

    def _of_index(self, field: str) -> Any:
        require(len(shape := self._given(field)) == 2, f"{field} must have rank 2, not {len(shape)}")
        return shape

    def _macro(self, what: str) -> str:
        place = _listed(("param", self._given("gm_param_index"), self._given("gm_coa_base")))
        return f"GET_PARAM_{what}_{len(self.gm_shape)}({place})"

    def _offsets(self) -> Sequence[str]:
        given = self.gm_offset_exprs
        require(not given or len(given) == len(self.gm_shape), "gm_offset_exprs needs one entry for each axis")
        return given or [self._macro("OFFSET")]


def _line(name: str, template: Iterable[object], arguments: Iterable[object]) -> str:
    return f"{name}<{_listed(template)}>({_listed(arguments)});\n"
