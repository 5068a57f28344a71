"""The verb `conformance`."""

import argparse
import collections
import fnmatch
from collections.abc import Callable, Iterator, Mapping

from ascendcore import runtime, scripts
from ascendcore.conformance.survey import survey
from ascendcore.conformance.trials import Outcome
from ascendcore.diagnostics import AscendcoreError, unknown_name
from ascendcore.flags import FLAGS
from ascendcore.plugins import registry

_COLUMNS = ("passed", "failed", "missing", "known")
_PROBLEMS_SHOWN = 5


def add_to(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    verb = add_command("conformance", "compare a backend's answers with the cases of every op", _run)
    verb.add_argument("--backend", **FLAGS["backend"])
    verb.add_argument("ops", nargs="*", metavar="OP", help="only these ops")


def _run(args: argparse.Namespace) -> int:
    backend, specs = runtime.chosen_backend(scripts.take_over({"backend": args.backend})).backend, registry().ops
    if backend.compile is None or not backend.needs_memory:
        raise AscendcoreError(f"backend {backend.name!r} computes no values, so there is nothing to compare")
    for name in sorted(set(args.ops) - specs.keys()):
        raise AscendcoreError(unknown_name("op", name, specs))
    names = sorted(set(args.ops) or specs)
    table = _Table(survey(backend.name, names), backend.gaps)
    complaints = [*table.problems(), *table.closed_gaps(left_out=[name for name in specs if name not in names])]
    for line in (*table.rows(), *table.open_gaps(), *complaints):
        print(line)
    print(f"Backend {backend.name!r} {'failed' if complaints else 'conforms'}.")
    return int(bool(complaints))


class _Table:
    def __init__(self, outcomes: Mapping[str, list[Outcome]], gaps: Mapping[str, str]) -> None:
        self._outcomes, self._gaps = outcomes, gaps
        bad = [(op, each) for op, tried in outcomes.items() for each in tried if each.problem]
        self._excused = {gap: {(op, each) for op, each in bad if _covers(gap, op, each)} for gap in gaps}
        self._known = {pair for pairs in self._excused.values() for pair in pairs}

    def _column(self, op: str, outcome: Outcome) -> str:
        if not outcome.problem:
            return "passed"
        return "known" if (op, outcome) in self._known else "missing" if outcome.is_missing else "failed"

    def rows(self) -> Iterator[str]:
        counts = {
            op: collections.Counter(self._column(op, each) for each in tried) for op, tried in self._outcomes.items()
        }
        width = max(map(len, [*counts, "all ops"]))
        yield "op".ljust(width) + "".join(f"{column:>9}" for column in _COLUMNS)
        for op, count in (*counts.items(), ("all ops", sum(counts.values(), collections.Counter[str]()))):
            cells = "".join(f"{count[column]:>9}" for column in _COLUMNS)
            yield op.ljust(width) + cells + ("" if count else "  no case reaches it")

    def problems(self) -> Iterator[str]:
        for op, tried in self._outcomes.items():
            bad = [each for each in tried if self._column(op, each) in ("failed", "missing")]
            yield from (f"{self._column(op, each)} {op}: {each.case}: {each.problem}" for each in bad[:_PROBLEMS_SHOWN])
            if len(bad) > _PROBLEMS_SHOWN:
                yield f"and {len(bad) - _PROBLEMS_SHOWN} more of {op}"

    def open_gaps(self) -> Iterator[str]:
        return (f"known gap {gap!r}: {reason}" for gap, reason in self._gaps.items() if self._excused[gap])

    def closed_gaps(self, left_out: list[str]) -> Iterator[str]:
        for gap, excused in self._excused.items():
            if not (excused or fnmatch.filter(left_out, gap.partition(": ")[0])):
                yield f"the gap {gap!r} matches no failing case; remove it"


def _covers(gap: str, op: str, outcome: Outcome) -> bool:
    ops, _, cases = gap.partition(": ")
    return fnmatch.fnmatchcase(op, ops) and fnmatch.fnmatchcase(outcome.case, cases or "*")
