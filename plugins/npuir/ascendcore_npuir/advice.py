"""The largest block size with which a kernel that overflows does compile, found by trying."""

import re
from collections.abc import Callable, Iterator, Mapping

import attrs

from ascendcore_npuir.jobs import Job
from ascendcore_npuir.sources import Json
from ascendcore_npuir.verdicts import Outcome, Verdict

_SIZES_TRIED = 3
_BLOCK_NAME = re.compile(r"(?i:block|tile|chunk)|^B[A-Z]?$")
_SHAPE = re.compile(r"(?:arange|zeros|full)\(.*|block_shape.*|make_block_ptr\(.*")


def with_block_size(job: Job, judge: Callable[[Job], Verdict]) -> Verdict:
    verdict = judge(job)
    if not verdict.overflows:
        return verdict
    sizes = _block_sizes(job)
    for names in _groups(list(sizes)):
        if hint := _search(job, {name: sizes[name] for name in names}, verdict, judge):
            return attrs.evolve(verdict, findings=(attrs.evolve(verdict.findings[0], hint=hint),))
    return verdict


def _globals(job: Job) -> dict[str, Json]:
    _, index = job.table[0]["globals"]
    return job.table[int(index)]


def _block_sizes(job: Job) -> dict[str, int]:
    """The constants that may be one, the likeliest first: by their name, their use in a shape, and their value."""
    scope = _globals(job)
    constants = {name: value for name, value in scope["names"].items() if name not in job.arguments}
    constants |= {name: job.arguments[name] for name in job.constants}
    values = {
        name: each[1] if isinstance(each, list) and each[0] == "constexpr" else each for name, each in constants.items()
    }
    shapes = " ".join(shape for entry in job.table for shape in _SHAPE.findall(entry.get("text", "")))
    in_shapes = set(re.findall(r"\w+", shapes))
    sizes = {name: value for name, value in values.items() if type(value) is int and value > 1}
    likeliest = sorted(sizes, key=lambda name: (not _BLOCK_NAME.search(name), name not in in_shapes, -sizes[name]))
    return {name: sizes[name] for name in likeliest}


def _groups(names: list[str]) -> Iterator[list[str]]:
    """Each alone, and then the blocks together, since each may overflow by itself."""
    blocks = [name for name in names if _BLOCK_NAME.search(name)]
    yield from ([name] for name in blocks[:_SIZES_TRIED])
    if len(blocks) > 1:
        yield blocks
    yield from ([name] for name in names[len(blocks) :][:_SIZES_TRIED])
    if len(names) > max(len(blocks), 1):  # a shape may tie one size to another
        yield names


def _search(job: Job, sizes: Mapping[str, int], last: Verdict, judge: Callable[[Job], Verdict]) -> str | None:
    """Halves the sizes until the kernel compiles, or until that no longer changes the overflow."""
    while max(sizes.values()) > 1:
        sizes = {name: 1 << max((size - 1).bit_length() - 1, 0) for name, size in sizes.items()}
        verdict = judge(_resized(job, sizes))
        if verdict.outcome is Outcome.COMPILED:
            values = ", ".join(f"{name}={size}" for name, size in sizes.items())
            largest = (
                "the largest power of two that compiles" if len(sizes) == 1 else "the first to compile when halved"
            )
            is_at_risk = any(each.code == "ub-at-risk" for each in verdict.findings)
            return f"{values}, {largest}" + ", though only on a retry" * is_at_risk
        if not verdict.overflows or _amounts(verdict) == _amounts(last):
            return None
        last = verdict
    return None


def _amounts(verdict: Verdict) -> tuple[str, ...]:
    (finding,) = verdict.findings
    return finding.text, *(line for line in finding.details if " bytes: " in line)


def _resized(job: Job, sizes: Mapping[str, int]) -> Job:
    def replaced(values: Mapping[str, Json], names: Mapping[str, int]) -> dict[str, Json]:
        changes = {
            name: ["constexpr", size] if isinstance(values[name], list) else size for name, size in names.items()
        }
        return {**values, **changes}

    passed = {name: size for name, size in sizes.items() if name in job.arguments}
    scope = _globals(job)
    changed = scope | {"names": replaced(scope["names"], {name: sizes[name] for name in sizes.keys() - passed.keys()})}
    table = [changed if entry is scope else entry for entry in job.table]
    return attrs.evolve(job, table=table, arguments=replaced(job.arguments, passed))
