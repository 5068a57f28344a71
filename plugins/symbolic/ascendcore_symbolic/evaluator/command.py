"""`ascendcore eval`."""

import argparse
import pathlib
import re
import sys
from typing import Any

import numpy as np

from ascendcore import AscendcoreError, scalars
from ascendcore.ir.terms import Term
from ascendcore_symbolic.evaluator.evaluation import Environment, fold

_BINDING = re.compile(r"([^\W\d]\w*)=([-+]?[0-9]{1,30})")
_NAMED_FILE = re.compile(r"(?:(\w+)=)?(.*)", re.DOTALL)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPR", help="in the form of PyPTO's dumps; - reads it from stdin")
    # With "*", argparse would take none before an option, and refuse those after it.
    bindings = parser.add_argument("bindings", metavar="NAME=VALUE", nargs="+", default=[], help="optional")
    bindings.required = False
    parser.add_argument("--cpp", action="store_true", help="print the C++ form")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--input", metavar="[NAME=]NPY", help="the next input, which ARG_NAME stands for", **repeatable)
    parser.add_argument("--incast", metavar="NPY", help="the next incast", **repeatable)
    parser.add_argument("--outcast", metavar="NPY", help="the next outcast", **repeatable)
    parser.add_argument("--rank-id", metavar="N", type=int, help="the rank in the next group", **repeatable)
    parser.add_argument("--coa", metavar="A,B,...", default="", help="the COA list, of numbers or expressions")


def run(args: argparse.Namespace) -> int:
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if args.expression == "-" else args.expression
    term = scalars.parse(text)
    has_values = any((args.bindings, args.input, args.incast, args.outcast, args.rank_id, args.coa))
    if has_values or not args.cpp:
        term = fold(term, _environment(args))
    print(scalars.cpp(term) if args.cpp else scalars.dump(term))
    return 0


def _environment(args: argparse.Namespace) -> Environment:
    inputs = [match.groups() for each in args.input if (match := _NAMED_FILE.fullmatch(each))]
    numbers = {f"ARG_{name or pathlib.Path(path).stem}": number for number, (name, path) in enumerate(inputs)}
    return Environment(
        bindings=numbers | dict(map(_binding, args.bindings)),
        inputs=[_tensor(path) for _, path in inputs],
        incasts=list(map(_tensor, args.incast)),
        outcasts=list(map(_tensor, args.outcast)),
        rank_ids=args.rank_id,
        coa=_list(args.coa),
    )


def _binding(text: str) -> tuple[str, int]:
    if not (match := _BINDING.fullmatch(text)):
        raise AscendcoreError(f"expected a name and a whole number, such as a=1, not {text!r}")
    return match[1], scalars.immediate(int(match[2])).value


def _tensor(path: str) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise AscendcoreError(f"{path} cannot be read as a .npy file: {error}") from None


def _list(text: str) -> list[Term]:
    """Split at the commas that are outside all parentheses."""
    entries, depth = [""], 0
    for character in text.strip().strip("[]"):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if character == "," and not depth:
            entries.append("")
        else:
            entries[-1] += character
    return [_entry(slot, entry) for slot, entry in enumerate(entries)] if entries != [""] else []


def _entry(slot: int, text: str) -> Term:
    try:
        return scalars.parse(text)
    except scalars.ScalarError as error:
        raise AscendcoreError(f"COA slot {slot}, {error}") from None
