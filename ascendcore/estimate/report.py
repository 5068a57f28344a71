"""The estimate as diagnostics."""

import collections
from collections.abc import Iterator, Mapping

import attrs

from ascendcore.chips import Chip
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.estimate.needs import Need, Verdict, estimate_memory
from ascendcore.estimate.target import Specialising, Target
from ascendcore.estimate.tiles import Padding, Plan, Tile
from ascendcore.ir import Kernel, TileType
from ascendcore.passes.device import overflows

_TILES_LISTED = 8


def memory_faults(
    kernel: Kernel, chip: Chip, call: Specialising | None = None, toolchain: str | None = None
) -> list[Diagnostic]:
    """`ub-overflow` for each memory that cannot hold the kernel's tiles, or else `ub-at-risk` for each that may not.

    Without the launch's `Call`, any stride that is an argument is taken to be 1.
    """
    needs = estimate_memory(kernel, target := Target.of(chip, call, toolchain))
    for verdict in (Verdict.OVERFLOWS, Verdict.AT_RISK):
        if failing := [need for need in needs if need.verdict is verdict]:
            is_told = any(overflows(kernel, chip))  # every launch reports explicit buffers
            faults = [] if is_told else [_explain(need, chip) for need in failing]
            is_of_one = verdict is Verdict.OVERFLOWS and not toolchain and _fits(kernel, target, "latest")
            return list(map(_only_for_old, faults)) if is_of_one else faults
    return []


def _fits(kernel: Kernel, target: Target, toolchain: str | None) -> bool:
    needs = estimate_memory(kernel, attrs.evolve(target, toolchain=toolchain))
    return all(need.verdict is not Verdict.OVERFLOWS for need in needs)


def _only_for_old(fault: Diagnostic) -> Diagnostic:
    doubt = "this holds only for toolchain 3.2, where it is an error: later versions transpose a copy by columns"
    return attrs.evolve(fault, code=Verdict.AT_RISK.value, details=(*fault.details, doubt))


def unfit_configs(
    configs: Mapping[str, Kernel], chip: Chip, calls: Mapping[str, Specialising] = {}, toolchain: str | None = None
) -> set[str]:
    """Of the kernels of a tuner, by the description of each config, those that the device's tuner passes over."""
    return {text for text, kernel in configs.items() if not _fits(kernel, Target.of(chip, calls.get(text)), toolchain)}


def tuning_faults(
    configs: Mapping[str, Kernel], chip: Chip, calls: Mapping[str, Specialising] = {}, toolchain: str | None = None
) -> list[Diagnostic]:
    """`memory_faults` for the kernels of a tuner if none of them fits, and else nothing. A line names its configs."""
    if len(unfit_configs(configs, chip, calls, toolchain)) < len(configs):
        return []
    by_line: dict[tuple[Location, str], dict[str, Diagnostic]] = collections.defaultdict(dict)
    for config, kernel in configs.items():
        for fault in memory_faults(kernel, chip, calls.get(config), toolchain):
            by_line[fault.location, fault.code].setdefault(config, fault)
    return [_merged(faults, len(configs)) for faults in by_line.values()]


def _merged(faults: Mapping[str, Diagnostic], total: int) -> Diagnostic:
    (config, first), *others = faults.items()
    lead = f"this holds for {len(faults)} of {total} configs, first for {config}"
    more = (f"with {config}: {fault.text}" for config, fault in others)
    return attrs.evolve(first, details=(lead, *first.details, *more))


def _explain(need: Need, chip: Chip) -> Diagnostic:
    least, most = need.bytes(Plan.TIGHT), need.bytes(Plan.ROOMY)
    if need.verdict is Verdict.OVERFLOWS:
        plan, amount = Plan.TIGHT, f"at least {least} bytes of {need.space}" + f", and up to {most}" * (most > least)
    else:
        extra = "a buffer for the result and padding" if need.is_by_settings else "code motion and double buffering"
        plan, amount = Plan.ROOMY, f"{least} bytes of {need.space}, but {most} with {extra}"
    alive = sorted(need.alive_at_peak(plan), key=lambda tile: (-tile.bytes(), -tile.first))
    text = f"the tiles that are alive here need {amount}; {chip.name} has {need.capacity}"
    details = list(_listing(alive))
    if need.sharers > 1:
        details.append(f"the {need.sharers} vector cores are taken to split these evenly")
    return Diagnostic(need.verdict.value, text, alive[0].location, _advice(need, alive), details=tuple(details))


def _listing(alive: list[Tile]) -> Iterator[str]:
    for tile in alive[:_TILES_LISTED]:
        what = f"scratch of {tile.name}" if tile.is_scratch else f"{tile.name}, {TileType(tile.dtype, tile.shape)}"
        what += f" in {1 / tile.share} parts" * (tile.share < 1 and not tile.is_scratch)
        is_padded = tile.bytes() > attrs.evolve(tile, padding=Padding.TILE).bytes()
        what += f" with each {tile.padding.name.lower()} padded to 32 bytes" * is_padded
        yield f"{tile.bytes()} bytes: {what}{' in two buffers' * (tile.copies > 1)}, from line {tile.location.line}"
    if rest := alive[_TILES_LISTED:]:
        yield f"{sum(tile.bytes() for tile in rest)} bytes: {len(rest)} more"


def _advice(need: Need, alive: list[Tile]) -> str:
    largest = next((tile for tile in alive if not tile.is_scratch), alive[0])
    extent = max(largest.shape, default=1)
    tight, roomy = (need.largest_fit(plan, extent) for plan in Plan)
    if need.is_by_settings:
        size = f": {roomy} or less in place of {extent}" if roomy else ""
        return f"give set_{'vec' if need.space == 'UB' else 'cube'}_tile_shapes smaller extents{size}"
    other_way = "; or give the last axis of each access a stride of 1" * (largest.padding is Padding.LANE)
    if not tight:
        return f"use smaller blocks, and loop over them{other_way}"
    if not roomy or roomy >= tight:
        return f"cut the block size {extent} to {tight} or less, and loop{other_way}"
    single = f"{tight} fits" if tight < extent else "as it is, it fits"
    return f"cut the block size {extent} to {roomy} or less, and loop; {single} only on the compiler's retry{other_way}"
