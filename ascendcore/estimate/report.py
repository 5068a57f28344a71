"""The estimate as diagnostics."""

import collections
from collections.abc import Iterator, Mapping

import attrs

from ascendcore.chips import Chip
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.estimate.needs import Need, Verdict, estimate_memory
from ascendcore.estimate.tiles import Plan, Tile
from ascendcore.ir import Kernel, TileType
from ascendcore.passes.device import overflows

_TILES_LISTED = 8


def memory_faults(kernel: Kernel, chip: Chip) -> list[Diagnostic]:
    """`ub-overflow` for each memory that cannot hold the kernel's tiles, or else `ub-at-risk` for each that may not."""
    needs = estimate_memory(kernel, chip)
    for verdict in (Verdict.OVERFLOWS, Verdict.AT_RISK):
        if failing := [need for need in needs if need.verdict is verdict]:
            is_told = any(overflows(kernel, chip))  # every launch reports explicit buffers
            return [] if is_told else [_explain(need, chip) for need in failing]
    return []


def unfit_configs(configs: Mapping[str, Kernel], chip: Chip) -> set[str]:
    """Of the kernels of a tuner, by the description of each config, those that the device's tuner passes over."""
    verdicts = {text: {need.verdict for need in estimate_memory(kernel, chip)} for text, kernel in configs.items()}
    return {text for text in configs if Verdict.OVERFLOWS in verdicts[text]}


def tuning_faults(configs: Mapping[str, Kernel], chip: Chip) -> list[Diagnostic]:
    """`memory_faults` for the kernels of a tuner if none of them fits, and else nothing. A line names its configs."""
    if len(unfit_configs(configs, chip)) < len(configs):
        return []
    by_line: dict[tuple[Location, str], dict[str, Diagnostic]] = collections.defaultdict(dict)
    for config, kernel in configs.items():
        for fault in memory_faults(kernel, chip):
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
        extra = "a buffer for the result" if need.is_by_settings else "double buffering"
        plan, amount = Plan.ROOMY, f"{least} bytes of {need.space}, but {most} with {extra} and padding"
    alive = sorted(need.alive_at_peak(plan), key=lambda tile: (-tile.bytes(), -tile.first))
    text = f"the tiles that are alive here need {amount}; {chip.name} has {need.capacity}"
    details = list(_listing(alive))
    if plan is Plan.TIGHT and need.sharers > 1:
        details.append(f"the {need.sharers} vector cores are taken to split these evenly")
    return Diagnostic(need.verdict.value, text, alive[0].location, _advice(need, alive[0]), details=tuple(details))


def _listing(alive: list[Tile]) -> Iterator[str]:
    for tile in alive[:_TILES_LISTED]:
        kind, copies = TileType(tile.dtype, tile.shape), " in two buffers" * (tile.copies > 1)
        yield f"{tile.bytes()} bytes: {tile.name}, {kind}{copies}, from line {tile.location.line}"
    if rest := alive[_TILES_LISTED:]:
        yield f"{sum(tile.bytes() for tile in rest)} bytes: {len(rest)} more"


def _advice(need: Need, largest: Tile) -> str:
    extent = max(largest.shape, default=1)
    tight, roomy = (need.largest_fit(plan, extent) for plan in Plan)
    if need.is_by_settings:
        size = f": {roomy} or less in place of {extent}" if roomy else ""
        return f"give set_{'vec' if need.space == 'UB' else 'cube'}_tile_shapes smaller extents{size}"
    if not tight:
        return "use smaller blocks, and loop over them"
    if not roomy or roomy >= tight:
        return f"cut the block size {extent} to {tight} or less, and loop"
    single = f"{tight} fits" if tight < extent else "as it is, it fits"
    return f"cut the block size {extent} to {roomy} or less, and loop; {single} only single-buffered and unpadded"
