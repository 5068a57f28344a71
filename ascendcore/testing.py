"""An `assert_close` that says which store and program wrote the wrong elements."""

import sys
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ascendcore.backend import Writers
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import Refusal
from ascendcore.plugins import registry

__all__ = ["assert_close"]

__tracebackhide__ = True

_Array: TypeAlias = NDArray[Any]

_TOLERANCES = {"float16": (1e-3, 1e-5), "bfloat16": (1.6e-2, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}
"""`rtol` and `atol` by type, as `torch.testing.assert_close` has them. Other types must be equal."""

_FEW = 4


def assert_close(
    actual: object, expected: object, *, rtol: float | None = None, atol: float | None = None, equal_nan: bool = False
) -> None:
    """Raises `AssertionError` unless the shapes are equal and `|actual - expected| <= atol + rtol * |expected|`.

    Each may be a NumPy array or a torch tensor, of any real type. The tolerances default to those of the coarser type.
    """
    got, wanted = _as_array(actual), _as_array(expected)
    if got.shape != wanted.shape:
        raise AssertionError(f"the shape is {list(got.shape)}, and {list(wanted.shape)} is expected")
    usual = max(_TOLERANCES.get(each.dtype.name, (0.0, 0.0)) for each in (got, wanted))
    rtol, atol = usual[0] if rtol is None else rtol, usual[1] if atol is None else atol
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"a tolerance must be 0 or more, unlike rtol={rtol}, atol={atol}")
    wrong, distance = _compare(got, wanted, rtol, atol, equal_nan)
    if not wrong.any():
        return
    first, worst = _first(wrong), _first(np.where(wrong, np.nan_to_num(distance, nan=0, posinf=np.inf), -1))
    lines = [f"{np.count_nonzero(wrong)} of {wrong.size} elements are wrong (rtol={rtol:g}, atol={atol:g})"]
    for name, index in {"the first": first, **({"the furthest off": worst} if worst != first else {})}.items():
        lines.append(f"{name} is {list(index)}: {got[index]!s}, where {wanted[index]!s} is expected")
    message = "\n  ".join([*lines, *_extent(wrong), *_blame(wrong, _writers(actual))])
    raise AssertionError(message)


def _as_array(given: Any) -> _Array:
    torch = sys.modules.get("torch")
    if torch and isinstance(given, torch.Tensor):
        given = given.detach().resolve_neg()
    if torch and isinstance(given, torch.Tensor) and (buffer := as_buffer("a tensor", given)):
        shape, strides = buffer.layout  # `numpy()` takes neither bfloat16 nor a tensor on `npu`
        start = buffer.storage()[-buffer.start :]
        return np.lib.stride_tricks.as_strided(start, shape, [stride * start.itemsize for stride in strides])
    array = np.asarray(given)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"expected an array or a tensor of real numbers, not a {type(given).__name__} of {array.dtype}")
    return array


def _compare(got: _Array, wanted: _Array, rtol: float, atol: float, equal_nan: bool) -> tuple[_Array, _Array]:
    """The elements that are wrong, and how far off each is."""
    with np.errstate(all="ignore"):
        ours, theirs = got.astype(np.float64), wanted.astype(np.float64)
        if got.dtype.kind in "iu" and wanted.dtype.kind in "iu":  # float64 would round them
            left, right = got.astype(np.uint64), wanted.astype(np.uint64)
            distance = np.where(got > wanted, left - right, right - left).astype(np.float64)
            return np.asarray(distance > atol + rtol * np.abs(theirs)), distance
        return np.asarray(~np.isclose(ours, theirs, rtol, atol, equal_nan)), np.abs(ours - theirs)


def _first(scores: _Array) -> tuple[int, ...]:
    """The index of the first of the greatest."""
    return tuple(map(int, np.unravel_index(scores.argmax(), scores.shape)))


def _spans(chosen: _Array) -> list[range]:
    """On each axis, the least range that holds the chosen elements."""
    axes = range(chosen.ndim)
    found = (np.flatnonzero(chosen.any(tuple(other for other in axes if other != axis))) for axis in axes)
    return [range(each[0], each[-1] + 1) for each in found]


def _extent(wrong: _Array) -> Iterator[str]:
    spans = list(zip(_spans(wrong), wrong.shape, strict=True))
    if np.count_nonzero(wrong) > 1 and any(len(span) < extent for span, extent in spans):
        parts = (
            ":" if len(span) == extent else str(span.start) if len(span) == 1 else f"{span.start}:{span.stop}"
            for span, extent in spans
        )
        yield f"all of them are in [{', '.join(parts)}], of the shape {list(wrong.shape)}"


def _writers(actual: object) -> Writers | None:
    try:
        buffer = as_buffer("actual", actual)
    except Refusal:  # no kernel could have taken it
        return None
    writers: Writers | None = registry().hook.ascendcore_writers(buffer=buffer) if buffer else None
    return writers


def _blame(wrong: _Array, writers: Writers | None) -> Iterator[str]:
    if writers is None:
        yield "no store to it is known: run under `check` or `explain`, and pass the tensor that the kernel wrote"
        return
    if writers.is_copy:
        yield f"it is taken to be a copy of the argument {writers.stores[-1].argument!r}, which has the same values"
    yield from _last_tile(wrong, writers)
    written, count = wrong & (writers.store >= 0), int(wrong.sum())
    if unwritten := count - int(written.sum()):
        yield f"{_these(unwritten, count)} never written by a kernel"
    launches = np.array([store.launch for store in writers.stores])
    if stale := int((launches[writers.store[written]] < launches.max()).sum()):
        last = writers.stores[launches.argmax()]
        yield f"{_these(stale, count)} not written by the last launch, of {last.kernel} on {last.grid}"
    if written.any():
        yield from _programs(written, writers, "the others" if unwritten else "all of them")
        index = _first(written)
        yield f"{list(index)} was written by {writers.describe(index)}"
        yield f"  {writers.stores[writers.store[index]].location.source}"


def _these(count: int, among: int) -> str:
    whole = "it was" if among == 1 else "they were"
    return whole if count == among else f"{count} of them {'was' if count == 1 else 'were'}"


def _last_tile(wrong_here: _Array, writers: Writers) -> Iterator[str]:
    """Of the last launch's argument, whose axes are matched with a tile's from the last.

    A tile of one axis may also run over all elements.
    """
    if writers.position is None or (positions := writers.position[wrong_here]).min() < 0:
        return
    wrong, last = np.zeros(writers.shape, bool), max(store.launch for store in writers.stores)
    wrong.flat[positions] = True
    for tile in dict.fromkeys(
        tuple(n for n in store.tile if n > 1) for store in writers.stores if store.launch == last
    ):
        spans = _spans(wrong)
        axes = zip(reversed(range(wrong.ndim)), reversed(tile), strict=False)
        ways = [(f" along axis {axis}", spans[axis].start, wrong.shape[axis], size) for axis, size in axes]
        is_flat = len(tile) == 1 and (wrong.ndim == 1 or tile[0] >= 2 * wrong.shape[-1])
        for along, first, extent, size in [("", int(wrong.argmax()), wrong.size, tile[0])] if is_flat else ways:
            if 0 < (start := (extent - 1) // size * size) <= first:
                filled = f", and has only {extent - start} of its {size} lanes inside" * (extent - start < size)
                of = "" if np.array_equal(wrong, wrong_here) else f" of the argument {writers.stores[-1].argument!r}"
                yield f"all of them are in the last tile{along}{of}, which starts at {start}{filled}"
                return


def _programs(written: _Array, writers: Writers, these: str) -> Iterator[str]:
    numbers = np.unique(writers.store[written]).tolist()
    grids = {(writers.stores[number].kernel, writers.stores[number].grid) for number in numbers}
    if len(grids) > 1:
        yield f"{these} were written in launches of {', '.join(f'{name} on {grid}' for name, grid in sorted(grids))}"
        return
    store, programs = writers.stores[numbers[0]], np.unique(writers.program[written])
    total = int(np.prod(store.grid))
    if len(programs) == total or np.count_nonzero(written) == 1:
        return
    ids = np.unravel_index(programs, store.grid, order="F")
    shared = [
        f"program_id({axis}) == {each[0]}" + ", the last" * int(each[0] == extent - 1)
        for axis, (each, extent) in enumerate(zip(ids, store.grid, strict=True))
        if extent > 1 and (each == each[0]).all()
    ]
    listed = ", ".join(str(store.program_ids(each)) for each in programs[:_FEW]) + ", ..." * (len(programs) > _FEW)
    if len(programs) == 1:
        yield f"{these} were written by one program of {total}: {listed}"
    else:
        common = f"; each has {' and '.join(shared)}" if shared else ""
        yield f"{these} were written by {len(programs)} programs of {total}: {listed}{common}"
