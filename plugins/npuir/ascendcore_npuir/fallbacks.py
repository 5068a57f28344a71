"""`scalar-fallback`: the accesses that the front end turns into a loop over lanes."""

import re
from collections.abc import Iterator

from ascendcore.diagnostics import Diagnostic
from ascendcore_npuir.places import Places

_LOOP_END = re.compile(r"( *)\} \{.*\bExtractedLoadOrStore\b.*\} (loc\(.*\))")
_ONE_LANE = re.compile(r"memref\.reinterpret_cast .* sizes: \[1(?:, 1)*\]")


def scalar_fallbacks(linalg: str, places: Places) -> Iterator[Diagnostic]:
    """The same mark is on a loop over rows, which still moves each row in one piece. That is not reported."""
    lines, found = linalg.split("\n"), []
    for end, line in enumerate(lines):
        if loop := _LOOP_END.fullmatch(line):
            start = next((k for k in range(end - 1, -1, -1) if not lines[k].startswith(f"{loop[1]} ")), 0)
            if any(map(_ONE_LANE.search, lines[start:end])):
                found.append(places.of_text(loop[2]))
    for location in dict.fromkeys(found):
        text = "the device does this access one lane at a time, since its addresses are not evenly spaced"
        hint = "keep the last axis contiguous, or load a whole range and pick from it with tl.gather"
        yield Diagnostic("scalar-fallback", text, location, hint)
