"""Finds a valid tiling for a Matmul. The vendor's search may find another.

Kernels often assume that the cores' parts divide the matrix, and that blocks divide a part, so such sizes come first.
"""

import itertools
import math
from collections.abc import Iterator

import attrs

from ascendcore.chips import Chip
from ascendcore.ops.instructions.handles import BLOCK_BYTES, space_named
from ascendcore.ops.instructions.matrices import FRACTAL
from ascendcore.ops.instructions.tilings import TILING_FIELDS
from ascendcore.ops.onchip import BIAS_TABLE

UNSET = -1
_LARGEST_BASE = (128, 256, 128)
_ACCUMULATOR_BYTES, _SCALE_BYTES = 4, 8
_COST_OF_A_TAIL = 4
"""A size that leaves a tail must be this many times better than one that leaves none."""

Sizes = tuple[int, ...]


@attrs.frozen
class Operand:
    size: int = 4
    """Of an element, in bytes."""
    is_in_ub: bool = False
    is_nz: bool = False


@attrs.frozen
class Request:
    """Sizes are along M, N and K. A range has the three greatest, and then the three least."""

    chip: Chip
    cores: int = 1
    a: Operand = Operand()
    b: Operand = Operand()
    c: Operand = Operand()
    bias: Operand = Operand()
    has_bias: bool = False
    has_scales: bool = False
    n_first: bool = False
    splits_k: bool = False
    whole: Sizes = (UNSET,) * 4
    """M, N, and the K of A and of B."""
    shape: Sizes = (UNSET,) * 3
    single: Sizes = (UNSET,) * 3
    single_range: Sizes = (UNSET,) * 6
    unit: Sizes = (UNSET,) * 3
    base: Sizes = (UNSET,) * 3
    base_range: Sizes = (UNSET,) * 6
    room: Sizes = (UNSET,) * 4
    """The bytes that may be used of L1, L0C, UB and the bias table."""
    copied: dict[str, int] = attrs.field(factory=dict)

    @property
    def extents(self) -> Sizes:
        return tuple(map(_given_or, self.shape, (*self.whole[:2], min(self.whole[2:]))))

    def bytes_of(self, memory: str) -> int:
        size = space_named(memory, self.chip).size
        given = dict(zip(("L1", "L0C", "UB", BIAS_TABLE), self.room, strict=True)).get(memory, UNSET)
        return min(_given_or(given, size), size)


def _given_or(given: int, otherwise: int) -> int:
    return otherwise if given == UNSET else given


def _parts(extent: int, size: int) -> int:
    return -(-extent // size)


def _is_within(size: int, limits: Sizes, axis: int) -> bool:
    return limits[axis + 3] <= size <= _given_or(limits[axis], size)


def find_tiling(request: Request) -> dict[str, int] | None:
    extents = request.extents
    whole = tuple(map(_given_or, request.whole, (*extents, extents[2])))
    if UNSET in extents or not _may_be_nz(request, whole):
        return None
    for single in _singles(request):
        if all(size <= extent for size, extent in zip((*single, single[2]), whole, strict=True)) and (
            blocks := _blocks(request, single)
        ):
            fields = dict(
                zip("m n k_a k_b single_core_m single_core_n single_core_k".split(), (*whole, *single), strict=True)
            )
            fields |= dict.fromkeys("step_m step_n step_k_a step_k_b db_l0c".split(), 1)
            fields |= {"used_core_num": math.prod(map(_parts, extents, single))}
            fields |= {"is_bias": int(request.has_bias), "iterate_order": int(request.n_first)}
            return dict.fromkeys(TILING_FIELDS, 0) | fields | blocks | request.copied
    return None


def _may_be_nz(request: Request, whole: Sizes) -> bool:
    sides = zip((request.a, request.b), whole[:2], whole[2:], strict=True)
    return not any(side.is_nz and (outer % FRACTAL or depth * side.size % BLOCK_BYTES) for side, outer, depth in sides)


def _singles(request: Request) -> list[Sizes]:
    """The parts that a core might take, best first. A batch goes to one core."""
    extents, is_batch = request.extents, bool(request.copied)

    def along(axis: int) -> set[int]:
        extent = extents[axis]
        if request.single[axis] != UNSET:
            return {min(request.single[axis], extent)}
        operand = (request.a, request.b, request.a)[axis]
        unit = math.lcm(
            max(FRACTAL, BLOCK_BYTES // operand.size),
            _given_or(request.unit[axis], 1),
            _given_or(request.base[axis], 1),
        )
        counts = range(1, 2 if is_batch or (axis == 2 and not request.splits_k) else request.cores + 1)
        sizes = (min(_parts(extent, count * unit) * unit, extent) for count in counts)
        return {size for size in sizes if _is_within(size, request.single_range, axis)}

    def cores(single: Sizes) -> int:
        return math.prod(map(_parts, extents, single))

    def is_valid(single: Sizes) -> bool:
        covers = cores(single) <= request.cores and (request.splits_k or single[2] == extents[2])
        return covers and _may_be_nz(request, (*single, single[2]))

    def cost(single: Sizes) -> tuple[int, ...]:
        """K is cut only if it must be. An even number of cores fills whole blocks of a mixed launch."""
        has_tail = any(extent % size for extent, size in zip(extents, single, strict=True))
        work = single[0] * single[1] * (_COST_OF_A_TAIL if has_tail else 1)
        return -single[2], cores(single) % 2, work, sum(single), single[0]

    return sorted(filter(is_valid, itertools.product(*map(along, range(3)))), key=cost)


def _bases(request: Request, single: Sizes, axis: int) -> list[int]:
    unit = max(FRACTAL, BLOCK_BYTES // request.a.size)
    padded = _parts(single[axis], unit) * unit
    if request.base[axis] != UNSET:
        return [request.base[axis]] * (request.base[axis] % unit == 0 if axis == 2 else request.base[axis] <= padded)
    most = min(padded, max(_given_or(request.base_range[axis], _LARGEST_BASE[axis]), request.base_range[axis + 3]))
    return [size for size in range(unit, most + 1, unit) if _is_within(size, request.base_range, axis)]


def _blocks(request: Request, single: Sizes) -> dict[str, int] | None:
    """The best base block that fits, with the depths and the double buffers that go with it."""

    def merit(block: Sizes) -> tuple[int, ...]:
        has_tail = any(size < extent and extent % size for size, extent in zip(block, single, strict=False))
        return block[0] * block[1] * (1 if has_tail else _COST_OF_A_TAIL), -sum(block)

    blocks = itertools.product(_bases(request, single, 0), _bases(request, single, 1))
    for (m, n), buffers in itertools.product(sorted(blocks, key=merit, reverse=True), (2, 1)):
        for k in reversed(_bases(request, single, 2)):
            if all(size <= request.bytes_of(memory) for memory, size in _needs(request, m, n, k * buffers)):
                doubled = dict.fromkeys(("depth_a1", "depth_b1", "db_l0a", "db_l0b"), buffers)
                return {"base_m": m, "base_n": n, "base_k": k, **doubled}
    return None


def _needs(request: Request, m: int, n: int, depth: int) -> Iterator[tuple[str, int]]:
    a, b, bias = m * depth * request.a.size, n * depth * request.b.size, n * request.bias.size * request.has_bias
    yield from (("L0A", a), ("L0B", b), ("L0C", m * n * _ACCUMULATOR_BYTES))
    yield from (
        (BIAS_TABLE, n * _ACCUMULATOR_BYTES * request.has_bias),
        ("L1", a + b + bias + n * _SCALE_BYTES * request.has_scales),
    )
    if request.c.is_in_ub:  # unless the block is fixed, leave room for a queue of two
        yield "UB", m * n * request.c.size * (2 if UNSET in request.base[:2] else 1)
