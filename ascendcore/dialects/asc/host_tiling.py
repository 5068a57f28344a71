"""`asc.lib.host`: the classes that gather what is wanted of a Matmul, and fill in its tiling.

As in the vendor's library, a setter returns 0, or -1 for a value that it does not take.
"""

import enum
import operator
from typing import Any

import attrs

from ascendcore import config
from ascendcore.chips import CHIPS, Chip
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.enums import ScheduleType
from ascendcore.dialects.asc.matmul_types import TCubeTiling
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.tiling_search import UNSET, Operand, Request, find_tiling
from ascendcore.ops.instructions.matrices import FRACTAL

__all__ = [
    "BatchMatmulTiling", "CubeFormat", "DataType", "DequantType", "MatmulApiTiling", "MatmulConfigParams",
    "MatrixMadType", "MatrixTraverse", "MultiCoreMatmulTiling", "PlatformAscendC", "PlatformAscendCManager",
    "ScheduleType", "TPosition", "get_ascendc_platform",
]  # fmt: skip


def _enumeration(name: str, members: str, prefix: str = "", **aliases: int) -> Any:
    return enum.Enum(name, {prefix + each: k for k, each in enumerate(members.split())} | aliases, module=__name__)


CubeFormat = _enumeration("CubeFormat", "ND NZ ZN ZZ NN ND_ALIGN SCALAR VECTOR COLUMN_MAJOR", ROW_MAJOR=0)
DequantType = _enumeration("DequantType", "SCALAR TENSOR")
MatrixMadType = _enumeration("MatrixMadType", "NORMAL HF32 MXMODE")
MatrixTraverse = _enumeration("MatrixTraverse", "NOSET FIRSTM FIRSTN")
TPosition = _enumeration("TPosition", "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC SPM TSCM MAX", LCM=11, SHM=12)
DataType = _enumeration(
    "DataType",
    """
    FLOAT FLOAT16 INT8 INT32 UINT8 INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING COMPLEX64 COMPLEX128 QINT8 QINT16
    QINT32 QUINT8 QUINT16 STRING_REF DUAL VARIANT BF16 UNDEFINED INT4 UINT1 INT2 BFLOAT16 MAX
    """,
    "DT_",
)

_BYTES = {"DT_FLOAT": 4, "DT_INT32": 4, "DT_FLOAT16": 2, "DT_BF16": 2, "DT_BFLOAT16": 2, "DT_INT8": 1}
_LAYOUT_AXES = {"a": "b s n g d", "b": "b s n g d", "c": "b s1 n g s2"}
_DONE, _FAILED = 0, -1


@attrs.frozen
class PlatformAscendC:
    chip: Chip


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: str | None = None) -> PlatformAscendC:
        return PlatformAscendC(CHIPS.get(soc_version or "", config.settings().chip))


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendCManager.get_instance()


@attrs.define
class MatmulConfigParams:
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: object = ScheduleType.INNER_PRODUCT
    traverse: object = MatrixTraverse.NOSET
    en_vec_nd2nz: bool = False


class MatmulApiTiling:
    """For one core."""

    def __init__(self, platform: PlatformAscendC) -> None:
        self._request = Request(expect("the platform", platform, PlatformAscendC).chip)
        self._found: dict[str, int] | None = None

    def _set(self, **fields: Any) -> int:
        self._request = attrs.evolve(self._request, **fields)
        return _DONE

    def _set_sizes(self, name: str, *sizes: int) -> int:
        given = tuple(UNSET if size == 0 and name == "unit" else operator.index(size) for size in sizes)
        return self._set(**{name: given}) if all(size > 0 or size == UNSET for size in given) else _FAILED

    def _set_type(self, side: str, pos: Any, format: Any, data_type: Any) -> int:
        """A block takes the same room whether it is transposed or not."""
        if expect("data_type", data_type, DataType).name not in _BYTES:
            raise Refusal(f"a tiling for {data_type.name} is not built", code="unsupported")
        is_nz = expect("type", format, CubeFormat) is CubeFormat.NZ
        return self._set(
            **{side: Operand(_BYTES[data_type.name], expect("pos", pos, TPosition).name.startswith("VEC"), is_nz)}
        )

    def set_a_type(self, pos: object, type: object, data_type: object, is_trans: bool = False) -> int:
        return self._set_type("a", pos, type, data_type)

    def set_b_type(self, pos: object, type: object, data_type: object, is_trans: bool = False) -> int:
        return self._set_type("b", pos, type, data_type)

    def set_c_type(self, pos: object, type: object, data_type: object) -> int:
        return self._set_type("c", pos, type, data_type)

    def set_bias_type(self, pos: object, type: object, data_type: object) -> int:
        return self._set_type("bias", pos, type, data_type)

    def set_shape(self, m: int, n: int, k: int) -> int:
        return self._set_sizes("shape", m, n, k)

    def set_org_shape(
        self, org_m_in: int, org_n_in: int, org_k_in: int | None = None, org_kb_in: int | None = None, *,
        org_ka_in: int = UNSET,
    ) -> int:  # fmt: skip
        k = org_ka_in if org_k_in is None else org_k_in
        return self._set_sizes("whole", org_m_in, org_n_in, k, k if org_kb_in is None else org_kb_in)

    def set_fix_split(self, base_m_in: int = UNSET, base_n_in: int = UNSET, base_k_in: int = UNSET) -> int:
        is_aligned = all(size == UNSET or size % FRACTAL == 0 for size in (base_m_in, base_n_in, base_k_in))
        return self._set_sizes("base", base_m_in, base_n_in, base_k_in) if is_aligned else _FAILED

    def set_split_range(
        self, max_base_m: int = UNSET, max_base_n: int = UNSET, max_base_k: int = UNSET, min_base_m: int = UNSET,
        min_base_n: int = UNSET, min_base_k: int = UNSET,
    ) -> int:  # fmt: skip
        return self._set_sizes("base_range", max_base_m, max_base_n, max_base_k, min_base_m, min_base_n, min_base_k)

    def set_buffer_space(
        self, l1_size: int = UNSET, l0_c_size: int = UNSET, ub_size: int = UNSET, bt_size: int = UNSET
    ) -> int:
        sizes = l1_size, l0_c_size, ub_size, bt_size
        return self._set(room=sizes) if min(sizes) >= UNSET else _FAILED

    def enable_bias(self, is_bias_in: bool = False) -> int:
        return self._set(has_bias=bool(is_bias_in))

    def set_traverse(self, traverse: object) -> int:
        return self._set(n_first=expect("traverse", traverse, MatrixTraverse) is MatrixTraverse.FIRSTN)

    def _copy(self, fields: dict[str, int]) -> int:
        """Sets fields of the tiling that no search decides."""
        return self._set(copied=self._request.copied | fields) if min(fields.values()) > 0 else _FAILED

    def _set_layout(self, side: str, *extents: int) -> int:
        names = (f"{side}_layout_info_{axis}" for axis in _LAYOUT_AXES[side].split())
        return self._copy(dict(zip(names, extents, strict=True)))

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("a", b, s, n, g, d)

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("b", b, s, n, g, d)

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("c", b, s, n, g, d)

    def set_batch_num(self, batch: int) -> int:
        return self._copy({"batch_num": batch})

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        layouts = {"a": (batch_a, m, 1, 1, k), "b": (batch_b, n, 1, 1, k), "c": (max(batch_a, batch_b), m, 1, 1, n)}
        return min(self._set_layout(side, *extents) for side, extents in layouts.items())

    def set_matmul_config_params(self, *args: Any, **kwargs: Any) -> None:
        """Of these, only the traversal guides this search."""
        given = next((each for each in (*args, *kwargs.values()) if isinstance(each, MatmulConfigParams)), None)
        params = given or MatmulConfigParams(*args, **{name.removesuffix("_in"): each for name, each in kwargs.items()})
        if params.traverse is not MatrixTraverse.NOSET:
            self.set_traverse(params.traverse)

    def set_dequant_type(self, dequant_type: object) -> int:
        return self._set(has_scales=expect("dequant_type", dequant_type, DequantType) is DequantType.TENSOR)

    def set_double_buffer(
        self, a: bool, b: bool, c: bool, bias: bool, trans_nd2nz: bool = True, trans_nz2nd: bool = True
    ) -> int:
        """The search chooses its own double buffers."""
        return _DONE

    def set_mad_type(self, mad_type: object) -> int:
        """HF32 changes no size."""
        return _FAILED if expect("mad_type", mad_type, MatrixMadType) is MatrixMadType.MXMODE else _DONE

    def set_sparse(self, is_sparce_in: bool = False) -> int:
        if is_sparce_in:
            raise Refusal("a tiling for a sparse matrix is not built", code="unsupported")
        return _DONE

    def get_tiling(self, tiling: object) -> int:
        """It fails if no tiling meets what was asked for."""
        target, self._found = expect("tiling", tiling, TCubeTiling), find_tiling(self._request)
        for name, value in (self._found or {}).items():
            setattr(target, name, value)
        return _DONE if self._found else _FAILED

    def _base(self, axis: str) -> int:
        return self._found[f"base_{axis}"] if self._found else self._request.base["mnk".index(axis)]

    def get_base_m(self) -> int:
        return self._base("m")

    def get_base_n(self) -> int:
        return self._base("n")

    def get_base_k(self) -> int:
        return self._base("k")


class BatchMatmulTiling(MatmulApiTiling):
    def get_core_num(self) -> tuple[int, ...] | None:
        """One core takes the whole batch."""
        return (1,) * 5 if self._found else None


class MultiCoreMatmulTiling(MatmulApiTiling):
    def __init__(self, platform: PlatformAscendC) -> None:
        super().__init__(platform)
        self._set(cores=platform.chip.vector_cores)

    def set_dim(self, dim: int) -> int:
        return self._set(cores=min(dim, self._request.chip.vector_cores)) if dim > 0 else _FAILED

    def set_single_shape(self, single_m_in: int = UNSET, single_n_in: int = UNSET, single_k_in: int = UNSET) -> int:
        return self._set_sizes("single", single_m_in, single_n_in, single_k_in)

    def set_single_range(
        self, max_m: int = UNSET, max_n: int = UNSET, max_k: int = UNSET, min_m: int = UNSET, min_n: int = UNSET,
        min_k: int = UNSET,
    ) -> int:  # fmt: skip
        return self._set_sizes("single_range", max_m, max_n, max_k, min_m, min_n, min_k)

    def set_align_split(self, align_m: int, align_n: int, align_k: int) -> int:
        return self._set_sizes("unit", align_m, align_n, align_k)

    def enable_multi_core_split_k(self, flag: bool) -> None:
        self._set(splits_k=bool(flag))

    def get_single_shape(self) -> tuple[int, ...] | None:
        return tuple(self._found[f"single_core_{axis}"] for axis in "mnk") if self._found else None

    def get_core_num(self) -> tuple[int, ...] | None:
        if not (found := self._found):
            return None
        extents = zip(self._request.extents, "mn", strict=False)
        return found["used_core_num"], *(-(-extent // found[f"single_core_{axis}"]) for extent, axis in extents)
