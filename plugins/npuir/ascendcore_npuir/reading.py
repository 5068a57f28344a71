"""Reads a verdict from what the toolchain did. Only what is known to mean success counts as success."""

import re
import signal
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore.diagnostics import Diagnostic, Location
from ascendcore_npuir import keys, planner
from ascendcore_npuir.fallbacks import scalar_fallbacks
from ascendcore_npuir.jobs import Job
from ascendcore_npuir.places import Places
from ascendcore_npuir.verdicts import Outcome, Verdict, not_compiled

_COMPILER = "bishengir-compile"
_CRASHES = {each for each in signal.Signals if each.name in "SIGABRT SIGSEGV SIGILL SIGFPE SIGBUS SIGTRAP".split()}

_NO_LAST_STEP = re.compile(r"Cannot find hivmc(-a5)? under")
_LAST_STEP_SKIPPED = re.compile(r"Failed to run `hivmc --version`.*\[ERROR\] Cannot find hivmc under", re.DOTALL)
"""ascendnpu-ir 1.1.0 looks for it before the passes and after them, and then ends with status 0."""
_LAST_STEP_FAILED = "External hivmc run fails"
_ERROR = re.compile(r"^(?:(.*?): )?error: (.+)$", re.MULTILINE)
_ECHO = re.compile(r"Failed to run .*pipeline|External hivmc run fails|PassManager::run failed", re.IGNORECASE)
_IS_PLACE = re.compile(r"^loc\(|:\d+:\d+$|^<unknown>:0$")
_PRINTED_REASON = re.compile(
    r"^(?!.*(?:hivmc|Failed to run|PassManager|warning:)).*(?:[Ff]ail|[Ee]rror|[Uu]nsupported).*", re.MULTILINE
)
"""Some passes print why they fail, and give no error of their own."""
_OVERFLOW = re.compile(r"(\w+) overflow, requires (\d+) bits while (\d+) bits available")
_RETRY = re.compile(r"(\w+) overflow detected; automatically set (\S+) to false and retrying")
_LAST_WORDS = re.compile(
    r"LLVM ERROR: .+|Assertion `.+' failed|^.+(?=\nUNREACHABLE executed)|what\(\):.+", re.MULTILINE
)
_GIVEN_UP = {"enable-code-motion": "code motion", "enable-auto-multi-buffer": "double buffering"}

_LACKS = {
    r"Lacking: (.+)": r"\1",
    r"KeyError: .*Keyword argument (\w+) was specified but unrecognised": r"the launch option \1",
    r"TypeError: (\S+)\(\) got an unexpected keyword argument '(\w+)'": r"the parameter \2 of \1",
    r"TypeError: (\S+)\(\) (?:takes|got multiple values|missing \d)": r"this form of \1",
    r"AttributeError: 'tuple' object has no attribute 'dtype'": "tuples as arguments",
    r"AttributeError: '(tensor|dtype|\w+_type)' object has no attribute '(\w+)'": r"\1.\2",
}
"""Exceptions that show a name or a signature of another version. Our own front end has accepted the kernel."""

_NO_LINE = "it names no line: take out parts of the kernel until it compiles"
_HINTS = {
    r"\w+ is not defined": "if it is a variable of an enclosing function, pass it as an argument",
    "__index__ returned non-int": "if this calls a Python function, such as math.sqrt, call it outside the kernel",
    "'NoneType' object has no attribute 'group'": "if the kernel's name is not ASCII, rename it",
    "Callable constexpr": "pass a plain value: this version takes no function or tl.constexpr object as an argument",
    "'constexpr' object has no attribute 'to'": "use tl.cast: constants have no `to`, and an argument of 1 becomes one",
}
"""For the front end's messages that do not say what to change."""


@attrs.frozen
class Transcript:
    """What the worker saw."""

    tool: str = ""
    """The program that ran last, with its `status` and `output`. A negative status is a signal."""
    status: int = 0
    output: str = ""
    has_binary: bool = False
    linalg: str = ""
    memory: Sequence[Mapping[str, Any]] = ()
    raised: Mapping[str, Any] | None = None
    """The front end's exception: its `kind`, its `message` and the `lines` that lead to it."""
    timed_out: float | None = None
    lost: str = ""
    """Why the work was never done."""


def _one_line(text: str) -> str:
    return textwrap.shorten(re.sub(r"[\x00-\x1f\x7f]", " ", text), 400, placeholder=" ...")


class Reader:
    def __init__(self, job: Job, transcript: Transcript, front_end: str) -> None:
        self._job, self._seen, self._front_end = job, transcript, front_end
        self._places = Places(job, transcript.linalg)

    def verdict(self) -> Verdict:
        seen = self._seen
        if seen.timed_out:
            reason = f"the toolchain was stopped at its limit of {seen.timed_out:g} s"
            return self._unsure(reason, f"use smaller blocks or less unrolling, or raise {keys.TIMEOUT.key}")
        if seen.lost:
            return self._unsure(f"the toolchain gave no answer: {_one_line(seen.lost)}")
        if seen.raised:
            return self._exception(**seen.raised)
        if -seen.status in _CRASHES or "Stack dump" in seen.output:
            return self._crash()
        if seen.status < 0:
            return self._unsure(f"{self._tool} was ended from outside: {signal.strsignal(-seen.status)}")
        if (earlier := self._before_success()) is not None:
            findings = (*self._at_risk(earlier), *scalar_fallbacks(seen.linalg, self._places))
            return Verdict(Outcome.COMPILED, findings, allocations=planner.allocations(seen.memory, self._places))
        if seen.status and (verdict := self._errors()):
            return verdict
        last_line = seen.output.strip().rpartition("\n")[2]
        said = f"output that is not understood: {_one_line(last_line)}" if last_line else "no output"
        return self._unsure(f"{self._tool} ended with status {seen.status} and {said}")

    @property
    def _tool(self) -> str:
        return self._seen.tool if " " not in self._seen.tool else f"the {self._seen.tool}"

    def _unsure(self, reason: str, hint: str = "") -> Verdict:
        return not_compiled(reason, self._places.kernel, hint, is_repeatable=False)

    def _refused(self, text: str, location: Location, hint: str = "") -> Verdict:
        finding = self._finding("device-compile", text, location, hint)
        return Verdict(Outcome.REFUSED, (finding,), is_of_front_end=self._seen.tool != _COMPILER)

    def _finding(self, code: str, text: str, location: Location, hint: str, *details: str) -> Diagnostic:
        related = (self._places.kernel,) if location != self._places.kernel else ()
        return Diagnostic(code, text, location, hint, details=(*details, *self._job.specialisation()), related=related)

    def _before_success(self) -> str | None:
        """The output up to the point where every pass had run. The wheels lack the last step, to machine code."""
        seen = self._seen
        if seen.tool != _COMPILER:
            return None
        if seen.status == 0 and (seen.has_binary or _LAST_STEP_SKIPPED.search(seen.output)):
            return seen.output
        if seen.status != 1 or not (missing := _NO_LAST_STEP.search(seen.output)):
            return None
        if missing[1]:  # the A5 compiler looks for it only after the passes, and then tries again with other options
            return seen.output[: missing.start()]
        earlier, has_failed, _ = seen.output.partition(_LAST_STEP_FAILED)
        return earlier if has_failed else None

    def _exception(self, kind: str, message: str, lines: Sequence[tuple[str, int]]) -> Verdict:
        location = self._places.of_lines(lines)
        for pattern, what in _LACKS.items():
            if found := re.match(pattern, f"{kind}: {message}"):
                hint = f"set {keys.PYTHON.key} to an environment whose Triton-Ascend has it"
                return not_compiled(f"{self._front_end} lacks {found.expand(what)}", location, hint)
        if kind in ("OSError", "PermissionError", "FileNotFoundError", "MemoryError", "ModuleNotFoundError"):
            return self._unsure(f"the toolchain could not work: {kind}: {_one_line(message)}")
        if not lines and (verdict := self._errors()):  # a pass that runs inside Python has printed the reason
            return verdict
        hint = next((hint for start, hint in _HINTS.items() if re.match(start, message)), "")
        return self._refused(f"{self._front_end} refuses this: {_one_line(message) or kind}", location, hint)

    def _crash(self) -> Verdict:
        seen = self._seen
        if verdict := self._errors():
            return verdict
        words = _LAST_WORDS.search(seen.output)
        reason = _one_line(words[0]) if words else signal.strsignal(-seen.status) if seen.status < 0 else "a stack dump"
        return self._refused(f"{self._tool} crashes on this kernel: {reason}", self._places.kernel, _NO_LINE)

    def _errors(self) -> Verdict | None:
        """The first error is the cause, except for those that only say that a pipeline failed."""
        if overflows := _OVERFLOW.findall(self._seen.output):
            return self._overflow(*overflows[-1])  # of the last try, as the map is
        errors = [(place, text) for place, text in _ERROR.findall(self._seen.output) if _IS_PLACE.search(place)]
        if not errors:
            return None
        place, text = next((error for error in errors if not _ECHO.search(error[1])), errors[0])
        if _ECHO.search(text) and (printed := _PRINTED_REASON.search(self._seen.output)):
            text = printed[0]
        text, _, quoted_place = text.partition(" loc(")  # that of an op which the message quotes
        location = self._places.of_text(place)
        location = self._places.of_text(quoted_place) if location == self._places.kernel else location
        hint = _NO_LINE if location == self._places.kernel else ""
        return self._refused(f"{self._tool or self._front_end} refuses this: {_one_line(text)}", location, hint)

    def _overflow(self, space: str, needed: str, available: str) -> Verdict:
        amount = f"{-(-int(needed) // 8)} bytes of {planner.SPACES.get(space, space)}"
        text = f"the compiler's planner needs {amount}; {self._job.chip} has {int(available) // 8}"
        finding = self._at_peak("ub-overflow", text, space, "use smaller blocks, and loop over them")
        return Verdict(Outcome.REFUSED, (finding,), allocations=planner.allocations(self._seen.memory, self._places))

    def _at_risk(self, output: str) -> Iterator[Diagnostic]:
        retries = _RETRY.findall(output) or [(found[0], "some optimisations") for found in _OVERFLOW.findall(output)]
        if retries:
            space = retries[-1][0].lower()
            given_up = " and ".join(dict.fromkeys(_GIVEN_UP.get(option, option) for _, option in retries))
            text = f"this fits {planner.SPACES.get(space, space)} only on a retry, without {given_up}"
            yield self._at_peak("ub-at-risk", text, space, "use smaller blocks: an older compiler does not retry")

    def _at_peak(self, code: str, text: str, space: str, hint: str) -> Diagnostic:
        alive = planner.at_peak(self._seen.memory, space, self._places)
        return self._finding(
            code, text, alive[0].location if alive else self._places.kernel, hint, *planner.listing(alive)
        )
