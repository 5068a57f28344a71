"""Loads from tensors whose contents are known, by counterexample-guided refinement.

z3 starts with only the range of each load. Each time that a model disagrees with a tensor, it gets lemmas that exclude
the model. So a model that is accepted is real, and the cost seldom grows with the size of the tensor.
"""

import collections
from collections.abc import Iterator
from typing import Any

import z3

from ascendcore_symbolic.contents import Contents
from ascendcore_symbolic.products import Formula

_MAX_WHOLE = 256
_BLOCK = 16
_MAX_OFFSETS = 16


class Lookups:
    def __init__(self) -> None:
        self._loads: list[tuple[Contents, Formula, Formula]] = []
        self._inverses: dict[Contents, Any] = collections.defaultdict(
            lambda: z3.FreshFunction(z3.IntSort(), z3.IntSort())
        )

    def add(self, contents: Contents, offset: Formula, value: Formula) -> None:
        self._loads.append((contents, offset, value))

    def refinements(self, model: Any) -> list[Formula]:
        """Lemmas that `model` violates. Empty if it agrees with all tensors."""
        lemmas = []
        for contents, offset, value in self._loads:
            at, guess = (model.eval(each, model_completion=True).as_long() for each in (offset, value))
            if contents.first <= at <= contents.last and contents[at] != guess:
                facts = [*_near_offset(contents, offset, value, at, guess)]
                facts += self._near_value(contents, offset, value, guess) if _is_large(contents) else ()
                lemmas.append(z3.Implies(_between(offset, contents.first, contents.last), z3.And(facts)))
        return lemmas

    def _near_value(self, contents: Contents, offset: Formula, value: Formula, guess: int) -> Iterator[Formula]:
        offsets = contents.offsets_of(guess)
        if not len(offsets):
            below, above = contents.gap_around(guess)
            yield z3.Not(_between(value, below + 1, above - 1))
        elif len(offsets) <= _MAX_OFFSETS:
            yield z3.Implies(value == guess, z3.Or([offset == each for each in offsets.tolist()]))
        # A value that occurs once determines its offset. This proves that a permutation makes no race.
        yield z3.Or(*(_between(value, *each) for each in contents.repeated), self._inverses[contents](value) == offset)


def _is_large(contents: Contents) -> bool:
    return contents.last - contents.first >= _MAX_WHOLE


def _between(number: Formula, low: int, high: int) -> Formula:
    return z3.And(number >= low, number <= high)


def _near_offset(contents: Contents, offset: Formula, value: Formula, at: int, guess: int) -> Iterator[Formula]:
    """All elements of a small tensor. Of a large one, those near `at`, and bounds that exclude `guess` further on."""
    count = _BLOCK if _is_large(contents) else _MAX_WHOLE
    first = at - (at - contents.first) % count
    elements = contents.between(first, first + count - 1).tolist()
    # Parsing is much faster than building the tree through z3's Python API.
    names = {"offset": z3.Int("offset"), "value": z3.Int("value")}
    (table,) = z3.parse_smt2_string(f"(assert (= value {_search_tree(elements, 0)}))", decls=names)
    exact = z3.substitute(table, (names["offset"], offset - first), (names["value"], value))
    yield z3.Implies(_between(offset, first, first + len(elements) - 1), exact)
    if _is_large(contents):
        run = contents.run_on_one_side(at, guess)
        yield z3.Implies(_between(offset, *run), _between(value, *contents.interval(run)))


def _search_tree(elements: list[int], first: int) -> str:
    """`elements[offset - first]` in SMT-LIB. An arithmetic progression is one leaf."""
    step, half = elements[min(1, len(elements) - 1)] - elements[0], len(elements) // 2
    if all(each == elements[0] + k * step for k, each in enumerate(elements)):
        return f"(+ {elements[0] - first * step} (* {step} offset))" if step else str(elements[0])
    below, above = _search_tree(elements[:half], first), _search_tree(elements[half:], first + half)
    return f"(ite (< offset {first + half}) {below} {above})"
