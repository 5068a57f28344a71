"""What the prover answers."""

import enum
from collections.abc import Iterable, Mapping, Sequence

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
    """A fault that the prover found, or an `unproved` warning."""

    diagnostic: Diagnostic
    sizes: Mapping[str, int] = attrs.field(factory=dict)
    """The smallest sizes that cause it, in order of creation."""
    is_about_data: bool = False

    @property
    def answer(self) -> Answer:
        return Answer.UNPROVED if self.diagnostic.code == "unproved" else Answer.REFUTED

    @property
    def rank(self) -> tuple[bool, list[int]]:
        """A sort key: refutations come first, and smaller sizes before larger ones."""
        return self.answer is Answer.UNPROVED, list(self.sizes.values())


@attrs.frozen
class Verdict:
    """The answer for one subject: an access such as "load x", the "operands" of a line's ops, or the "launch"."""

    location: Location
    subject: str
    objections: tuple[Objection, ...] = ()
    given: tuple[str, ...] = ()
    """The tensors whose actual values the answer relies on. If empty, it holds for any data."""

    @property
    def answer(self) -> Answer:
        return Answer.worst(each.answer for each in self.objections)

    def __str__(self) -> str:
        codes = dict.fromkeys(each.diagnostic.code for each in self.objections if each.answer is Answer.REFUTED)
        answer = qualified(self.answer, self.given) + f" ({', '.join(codes)})" * bool(codes)
        return f"line {self.location.line}: {self.subject}: {answer}"


def qualified(answer: Answer, given: Sequence[str]) -> str:
    """The answer in words. A proof that relies on actual values says so."""
    is_conditional = answer is Answer.PROVED and given
    return f"proved for these values of {', '.join(map(repr, given))}" if is_conditional else answer


def merged(verdicts: Iterable[Verdict]) -> tuple[Verdict, ...]:
    """One for each subject on each line, with the first objection of each code."""
    groups: dict[tuple[Location, str], list[Verdict]] = {}
    for verdict in verdicts:
        groups.setdefault((verdict.location, verdict.subject), []).append(verdict)
    return tuple(
        Verdict(
            *key,
            _first_of_each_code([objection for each in group for objection in each.objections]),
            tuple(dict.fromkeys(name for each in group for name in each.given)),
        )
        for key, group in groups.items()
    )


def _first_of_each_code(objections: list[Objection]) -> tuple[Objection, ...]:
    firsts: dict[str, Objection] = {}
    for objection in sorted(objections, key=lambda each: each.rank):
        firsts.setdefault(objection.diagnostic.code, objection)
    return tuple(firsts.values())
