"""The types of a Matmul, its tiling, and the manual's constraints on the two."""

import attrs

from ascendcore.chips import CHIPS
from ascendcore.ir import DType
from ascendcore.ops.instructions.handles import BLOCK_BYTES, in_words, space_named
from ascendcore.ops.instructions.matrices import ACCUMULATORS, FRACTAL
from ascendcore.ops.instructions.numbers import Like, Num, demand, in_range
from ascendcore.ops.onchip import BIAS_TABLE

_LONGEST = 2**31 - 1
_LONGEST_PLAIN_ROW = 65535


@attrs.frozen
class MatrixType:
    position: str
    format: str
    """Either "ND" or "NZ"."""
    dtype: DType
    is_trans: bool = False
    layout: str = "NONE"
    """How a batch lies: "NONE", "NORMAL", "BSNGD", "SBNGD" or "BNGS1S2"."""

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.dtype.size


@attrs.frozen
class MatmulKind:
    """All of a Matmul that is known at compile time."""

    a: MatrixType
    b: MatrixType
    c: MatrixType
    bias: MatrixType
    config: tuple[tuple[str, int], ...] = attrs.field(repr=False)
    """The fields of its `MatmulConfig`, in order."""
    chip: str
    key: int
    """The number of the allocation in which its blocks add up."""
    copy_keys: tuple[int, ...] = attrs.field(repr=False)
    """Those of its copies of an A, a B and a bias from the unified buffer."""

    def option(self, name: str) -> int:
        return dict(self.config)[name]

    @property
    def accumulator(self) -> DType:
        return ACCUMULATORS[self.a.dtype]


TILING_FIELDS = tuple(
    """
    used_core_num m n k_a k_b single_core_m single_core_n single_core_k base_m base_n base_k depth_a1 depth_b1 step_m
    step_n is_bias trans_length iterate_order share_mode share_l1_size share_l0c_size share_ub_size batch_m batch_n
    single_batch_m single_batch_n step_k_a step_k_b depth_a_l1_cache_ub depth_b_l1_cache_ub db_l0a db_l0b db_l0c
    a_layout_info_b a_layout_info_s a_layout_info_n a_layout_info_g a_layout_info_d b_layout_info_b b_layout_info_s
    b_layout_info_n b_layout_info_g b_layout_info_d c_layout_info_b c_layout_info_s1 c_layout_info_n c_layout_info_g
    c_layout_info_s2 batch_num
    """.split()
)
"""Those of a `TCubeTiling`, in order."""

Tiling = dict[str, Num]


def _require(holds: Num, text: str, *shown: Like) -> None:
    hint = "take the tiling from asc.lib.host, or mend this field"
    demand(holds, "bad-operand", f"in the tiling, {text}", *shown, hint=hint)


def _require_multiple(tiling: Tiling, name: str, unit: int, why: str = "") -> None:
    _require((tiling[name] % unit).eq(0), f"{name} must be a multiple of {unit}{why}, not {{}}", tiling[name])


def check_tiling(kind: MatmulKind, tiling: Tiling) -> None:
    """A step of K or a double buffer that is left at 0 counts as not given, since PyAsc's own kernels leave them so."""
    _check_ranges(kind, tiling)
    _check_alignment(kind, tiling)
    _check_capacity(kind, tiling)
    for axis in "mnk":
        for option, name in ((f"single_core_{axis}",) * 2, (f"basic_{axis}", f"base_{axis}")):
            if fixed := kind.option(option):
                _require(tiling[name].eq(fixed), f"{name} is {{}}, but the config has {option}={fixed}", tiling[name])
    if kind.option("do_multi_data_load"):
        _check_steps(tiling)


def _check_ranges(kind: MatmulKind, tiling: Tiling) -> None:
    sizes = "m n k_a k_b single_core_m single_core_n single_core_k base_m base_n base_k depth_a1 depth_b1 step_m step_n"
    ranges = dict.fromkeys(sizes.split(), (1, _LONGEST)) | dict.fromkeys(("db_l0a", "db_l0b", "db_l0c"), (0, 2))
    ranges |= {"used_core_num": (1, CHIPS[kind.chip].vector_cores), "is_bias": (0, 1), "iterate_order": (0, 1)}
    for name, limits in ranges.items():
        in_range(f"the tiling's {name}", tiling[name], *limits)
    for single, whole in (("m", "m"), ("n", "n"), ("k", "k_a"), ("k", "k_b")):
        extents = tiling[f"single_core_{single}"], tiling[whole]
        _require(extents[0] <= extents[1], f"single_core_{single} is {{}}, which is more than {whole}, {{}}", *extents)
    for side, axis in ("am", "bn"):
        depth, steps = tiling[f"depth_{side}1"], tiling[f"step_{axis}"] * tiling[f"step_k_{side}"]
        text = f"depth_{side}1 must be once or twice step_{axis} * step_k_{side}, which is {{}}, not {{}}"
        _require(steps.eq(0) | depth.eq(steps) | depth.eq(steps * 2), text, steps, depth)
    if not kind.option("intrinsics_check"):
        for matrix, name in ((kind.a, "m" if kind.a.is_trans else "k_a"), (kind.b, "k_b" if kind.b.is_trans else "n")):
            text = f"{name} is {{}}, and rows above {_LONGEST_PLAIN_ROW} need intrinsics_check in the config"
            _require((tiling[name] <= _LONGEST_PLAIN_ROW) | (matrix.format != "ND"), text, tiling[name])


def _check_alignment(kind: MatmulKind, tiling: Tiling) -> None:
    _require_multiple(tiling, "base_m", FRACTAL)
    _require_multiple(tiling, "base_n", FRACTAL)
    _require_multiple(tiling, "base_k", kind.a.block if kind.b.is_trans and not kind.a.is_trans else FRACTAL)
    for side, matrix, axis in (("a", kind.a, "m"), ("b", kind.b, "n")):
        if matrix.format == "NZ":
            units = {
                axis: FRACTAL,
                f"single_core_{axis}": FRACTAL,
                f"k_{side}": matrix.block,
                "single_core_k": matrix.block,
            }
            for name, unit in units.items():
                _require_multiple(tiling, name, unit, f" when {side.upper()} is NZ")


def _check_capacity(kind: MatmulKind, tiling: Tiling) -> None:
    m, n, k = (tiling[f"base_{axis}"] for axis in "mnk")
    a, b, bias = m * k * kind.a.dtype.size, n * k * kind.b.dtype.size, n * kind.bias.dtype.size * tiling["is_bias"]
    needs = {
        "L0A": ("base_m * base_k * db_l0a", a * tiling["db_l0a"].max(1)),
        "L0B": ("base_n * base_k * db_l0b", b * tiling["db_l0b"].max(1)),
        "L0C": ("base_m * base_n * db_l0c", m * n * kind.accumulator.size * tiling["db_l0c"].max(1)),
        BIAS_TABLE: ("a bias of base_n", bias),
        "L1": ("depth_a1 and depth_b1 blocks", a * tiling["depth_a1"] + b * tiling["depth_b1"] + bias),
    }
    for name, (what, size) in needs.items():
        space = space_named(name, CHIPS[kind.chip])
        _require(size <= space.size, f"{what} takes {{}} bytes, but {in_words(space)} has {space.size}", size)


def _check_steps(tiling: Tiling) -> None:
    """The further constraints of the MDL template."""
    trips = []
    for side, axis in ("am", "bn"):
        step = tiling[f"step_k_{side}"].max(1)
        text = f"step_{axis} must be 1 unless step_k_{side} blocks cover k_{side}, and is {{}}"
        _require(
            (tiling[f"k_{side}"] // tiling["base_k"] <= step) | tiling[f"step_{axis}"].eq(1),
            text,
            tiling[f"step_{axis}"],
        )
        trips.append((tiling["single_core_k"] - 1) // (tiling["base_k"] * step) + 1)
    text = "step_k_a and step_k_b cut K into {} and {} parts, and one must be a multiple of the other"
    _require((trips[0] % trips[1]).eq(0) | (trips[1] % trips[0]).eq(0), text, *trips)
