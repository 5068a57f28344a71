"""What the prover answers."""

import enum
from collections.abc import Iterable, Mapping

import attrs

from ascendcore.diagnostics import Diagnostic, Location


class Answer(enum.StrEnum):
    PROVED = "proved"
    UNPROVED = "unproved"
    REFUTED = "refuted"

    @classmethod
    def worst(cls, answers: Iterable["Answer"]) -> "Answer":
        return max(answers, key=list(cls).index, default=cls.PROVED)


@attrs.frozen
class Objection:
    """A fault that happens, or with the code `unproved`, one that may."""

    diagnostic: Diagnostic
    sizes: Mapping[str, int] = attrs.field(factory=dict)
    """The smallest for which it happens, in the order in which they were made."""
    is_about_data: bool = False

    @property
    def answer(self) -> Answer:
        return Answer.UNPROVED if self.diagnostic.code == "unproved" else Answer.REFUTED

    @property
    def rank(self) -> tuple[bool, list[int]]:
        """The one to tell first has the least."""
        return self.answer is Answer.UNPROVED, list(self.sizes.values())


@attrs.frozen
class Verdict:
    """On one access, such as "load x", on the "operands" of a line's ops, or on the "launch"."""

    location: Location
    subject: str
    objections: tuple[Objection, ...] = ()

    @property
    def answer(self) -> Answer:
        return Answer.worst(each.answer for each in self.objections)

    def __str__(self) -> str:
        codes = dict.fromkeys(each.diagnostic.code for each in self.objections if each.answer is Answer.REFUTED)
        return f"line {self.location.line}: {self.subject}: {self.answer}" + f" ({', '.join(codes)})" * bool(codes)


def merged(verdicts: Iterable[Verdict]) -> tuple[Verdict, ...]:
    """One for each subject on each line, with the first objection of each code."""
    groups: dict[tuple[Location, str], list[Objection]] = {}
    for verdict in verdicts:
        groups.setdefault((verdict.location, verdict.subject), []).extend(verdict.objections)
    return tuple(Verdict(*key, _first_of_each_code(objections)) for key, objections in groups.items())


def _first_of_each_code(objections: list[Objection]) -> tuple[Objection, ...]:
    firsts: dict[str, Objection] = {}
    for objection in sorted(objections, key=lambda each: each.rank):
        firsts.setdefault(objection.diagnostic.code, objection)
    return tuple(firsts.values())
