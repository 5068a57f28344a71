"""Reads the table of the steps that the device takes for each elementwise op, by its types and kinds of operand."""

import functools
import itertools
import pathlib
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import attrs

TABLE = pathlib.Path(__file__).with_name("recipes.txt")
OPERANDS = string.ascii_lowercase
LANES = 1024
"""The size of the tiles that the table was measured on."""

_STEP = re.compile(r"(\w+)\.(\d+)\(([\w,]*)\)(?:\+(\d+))?")


@attrs.frozen
class Instruction:
    name: str
    bits: int
    reads: tuple[str, ...]
    scratch: int = 0


Recipe: TypeAlias = tuple[Instruction, ...]
Key: TypeAlias = tuple[str, str, str]


def parse(rows: Iterable[str]) -> dict[Key, Recipe]:
    table: dict[Key, Recipe] = {}
    for row in rows:
        op, dtypes, kinds, steps = map(str.strip, row.split("|"))
        recipe = tuple(
            Instruction(name, int(bits), tuple(filter(None, reads.split(","))), int(scratch or 0))
            for name, bits, reads, scratch in _STEP.findall(steps)
        )
        table |= dict.fromkeys(itertools.product([op], dtypes.split(), kinds.split()), recipe)
    return table


@functools.cache
def measured() -> Mapping[Key, Recipe]:
    return parse(line for line in TABLE.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))


def _nearest(op: str, dtype: str, kinds: str) -> Iterator[Key]:
    constants = kinds.replace("z", "c")
    for each in itertools.product((dtype, dtype.removeprefix("u")), (kinds, constants, constants.replace("c", "s"))):
        yield op, *each


def recipe_for(table: Mapping[Key, Recipe], op: str, dtype: str, kinds: str, result_bits: int) -> Recipe:
    """An op that the table lacks is taken to cost the least: one step, in place."""
    tiles = tuple(name for name, kind in zip(OPERANDS, kinds, strict=False) if kind == "t")
    found = (table[key] for key in _nearest(op, dtype, kinds) if key in table)
    return next(found, (Instruction("add", result_bits, tiles),))
