"""Counts the prover's answers in all processes of a run, for the last lines of its report."""

import collections
from collections.abc import Iterable, Iterator, Mapping

from ascendcore.backend import count, settings
from ascendcore_symbolic import switch
from ascendcore_symbolic.prover.verdicts import Answer, Verdict

_PLUGIN = "symbolic"
_DEPENDS_ON_DATA = "depends on data"
_GIVEN = "given"
_MAX_NAMES = 8


def add(verdicts: Iterable[Verdict]) -> None:
    totals: collections.Counter[tuple[str, ...]] = collections.Counter()
    for verdict in verdicts:
        totals[verdict.answer.value,] += 1
        if verdict.answer is Answer.UNPROVED and any(each.is_about_data for each in verdict.objections):
            totals[_DEPENDS_ON_DATA,] += 1
        if verdict.answer is Answer.PROVED and verdict.given:
            totals[_GIVEN, *verdict.given] += 1
    for key, amount in totals.items():
        count(_PLUGIN, *key, amount=amount)


def lines(counts: Mapping[tuple[str, ...], int]) -> Iterator[str]:
    totals, names = collections.Counter[str](), collections.Counter[str]()
    for key, amount in counts.items():
        if key[:1] == (_PLUGIN,):
            totals[key[1]] += amount
            names.update(dict.fromkeys(key[2:], amount))
    if totals or switch.is_on(settings()):
        answers = ", ".join(f"{totals[answer]} {answer}" for answer in (Answer.PROVED, Answer.REFUTED, Answer.UNPROVED))
        yield f"ascendcore: {answers} ({totals[_DEPENDS_ON_DATA]} of them depend on data)"
    if names:
        shown = [repr(name) for name, _ in names.most_common(_MAX_NAMES)] + ["..."] * (len(names) > _MAX_NAMES)
        share = f"{totals[_GIVEN]} of the {totals[Answer.PROVED]}"
        yield f"ascendcore: {share} proved only for this run's values of {', '.join(shown)}"
