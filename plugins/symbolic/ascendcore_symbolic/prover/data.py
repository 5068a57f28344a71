"""Decides what is unproved for arbitrary data again, with the actual values of the launch's index tensors."""

from collections.abc import Iterator, Sequence

import attrs

from ascendcore.backend import Launch, Walker
from ascendcore.diagnostics import Location
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import lineage
from ascendcore_symbolic.prover.judge import judge
from ascendcore_symbolic.prover.verdicts import Answer, Objection, Verdict, merged
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.tracer import Access, Check, Step
from ascendcore_symbolic.walk import walk


def _is_open(verdict: Verdict) -> bool:
    return any(each.answer is Answer.UNPROVED for each in verdict.objections)


def _lines_not_proved(verdicts: Sequence[Verdict]) -> set[Location]:
    """Refuted lines count too, since an open access may race with one."""
    return {verdict.location for verdict in verdicts if verdict.objections}


def _deciding_terms(step: Step) -> Iterator[Term]:
    if isinstance(step, Access):
        yield from (*step.live, step.buffer, step.offset)
    elif isinstance(step, Check):
        yield from (*step.facts, step.condition)


def index_tensors(walker: Walker, scene: Scene, verdicts: Sequence[Verdict]) -> frozenset[str]:
    """The names of the tensors on which the addresses, masks and conditions of the open lines depend."""
    lines = {verdict.location for verdict in verdicts if _is_open(verdict)}
    if not lines:
        return frozenset()
    steps = (step for step in walk(walker, scene, Clock()).steps if step.op.location in lines)
    sources = lineage(*(term for step in steps for term in _deciding_terms(step)))
    return frozenset(source.name for source in sources if source.is_data)


def with_data(
    walker: Walker, launch: Launch, scene: Scene, general: Sequence[Verdict], *, will_run: bool
) -> tuple[Verdict, ...]:
    """`general` holds for any data. Each open verdict in it is replaced by the one for the contents of `scene`."""
    again = merged(judge(walker, launch, scene, will_run=will_run, only=_lines_not_proved(general)))
    settled = {(verdict.location, verdict.subject) for verdict in general if not _is_open(verdict)}
    kept = (
        Verdict(each.location, each.subject, _refutations(each), tuple(scene.given)) if _is_open(each) else each
        for each in general
    )
    new = (each for each in again if (each.location, each.subject) not in settled)
    return merged((*kept, *(attrs.evolve(each, given=tuple(scene.given)) for each in new)))


def _refutations(verdict: Verdict) -> tuple[Objection, ...]:
    return tuple(each for each in verdict.objections if each.answer is Answer.REFUTED)
