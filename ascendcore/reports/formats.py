"""Findings as text or a page for people, and as JSON or SARIF 2.1.0 for programs."""

import collections
import importlib.metadata
import json
import pathlib
import urllib.parse
from collections.abc import Callable, Mapping, Sequence

import attrs

from ascendcore.diagnostics import Diagnostic, Finding, Level, Location
from ascendcore.reports import page
from ascendcore.reports.rules import RULES

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LONGEST_DESCRIPTION = 1024  # GitHub's limit


@attrs.frozen
class Outcome:
    findings: Sequence[Finding]
    status: int | None
    """The exit status of the script or of pytest. None until the run has ended."""
    is_complete: bool
    """Whether all that was asked for has run, whatever it found."""
    root: pathlib.Path
    """The folder in which the run began."""
    sections: Mapping[str, object] = attrs.field(factory=dict)
    """What plugins add to the JSON report, once the run has ended."""

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.is_known]

    @property
    def counts(self) -> dict[Level, int]:
        counts = collections.Counter(finding.level for finding in self.new)
        return {level: counts[level] for level in (Level.ERROR, Level.WARNING)}


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def summary(outcome: Outcome) -> str:
    counts = ", ".join(counted(count, level) for level, count in outcome.counts.items())
    return f"ascendcore: {counts}{'' if outcome.is_complete else '; the script did not end normally'}"


def _text(outcome: Outcome) -> str:
    return "\n".join([*(finding.diagnostic.render(finding.level) for finding in outcome.new), summary(outcome)])


def _json_place(location: Location) -> dict[str, object]:
    return {"file": location.file, "line": location.line, "function": location.function}


def _json_finding(finding: Finding) -> dict[str, object]:
    diagnostic = finding.diagnostic
    return {
        "code": diagnostic.code,
        "level": finding.level,
        **_json_place(diagnostic.location),
        "message": diagnostic.text,
        "program": diagnostic.program,
        "details": diagnostic.details,
        "hint": diagnostic.hint,
        "related": [_json_place(location) for location in diagnostic.related],
        "callers": [_json_place(location) for location in diagnostic.location.callers()],
    }


def _fields(outcome: Outcome) -> dict[str, object]:
    return {
        "findings": list(map(_json_finding, outcome.new)),
        "known": [_json_finding(finding) for finding in outcome.findings if finding.is_known],
        **{f"{level}s": count for level, count in outcome.counts.items()},
        "script_status": outcome.status,
        **outcome.sections,
    }


def _json(outcome: Outcome) -> str:
    """A section may hold long tables, which indenting would give a line for each number."""
    return json.dumps(_fields(outcome), indent=None if outcome.sections else 2)


def _html(outcome: Outcome) -> str:
    return page.render(_fields(outcome), outcome.root)


def _sarif_place(location: Location, root: pathlib.Path) -> dict[str, object]:
    """Code hosts match a path to their files only if it is relative to the checkout."""
    path = root / location.file
    uri = urllib.parse.quote(bytes(path.relative_to(root))) if path.is_relative_to(root) else path.as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(location.line, 1)}}}


def _sarif_result(finding: Finding, root: pathlib.Path) -> dict[str, object]:
    diagnostic = finding.diagnostic
    related = dict.fromkeys((*diagnostic.related, *diagnostic.location.callers()))
    return {
        "ruleId": diagnostic.code,
        "level": finding.level,
        "message": {"text": "\n".join((diagnostic.text, *diagnostic.notes()))},
        "locations": [_sarif_place(diagnostic.location, root)],
        "relatedLocations": [{"id": k, **_sarif_place(location, root)} for k, location in enumerate(related)],
        **({"suppressions": [{"kind": "external", "justification": "in the baseline"}]} if finding.is_known else {}),
    }


def _sarif_rule(example: Diagnostic) -> dict[str, object]:
    """A plugin's code is described by one of its findings."""
    meaning, advice = RULES.get(example.code, (example.text, example.hint))
    description = f"{meaning}. {advice}".strip()
    return {
        "id": example.code,
        "shortDescription": {"text": meaning[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": description[:_LONGEST_DESCRIPTION]},
        "help": {"text": f"{description}\nThe manual of ascendcore has more under `{example.code}`."},
    }


def _sarif(outcome: Outcome) -> str:
    examples = {finding.diagnostic.code: finding.diagnostic for finding in outcome.findings}
    rules = [_sarif_rule(examples[code]) for code in sorted(examples)]
    run = {
        "tool": {"driver": {"name": "ascendcore", "version": importlib.metadata.version("ascendcore"), "rules": rules}},
        "invocations": [{"executionSuccessful": outcome.is_complete}],
        "results": [_sarif_result(finding, outcome.root) for finding in outcome.findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


FORMATS: dict[str, Callable[[Outcome], str]] = {"text": _text, "json": _json, "sarif": _sarif, "html": _html}
WITH_SECTIONS = ("json", "html")
