"""Findings as text for people, and as JSON or SARIF 2.1.0 for programs."""

import collections
import importlib.metadata
import json
import pathlib
import urllib.parse
from collections.abc import Callable, Sequence

from ascendcore.backend.findings import Finding
from ascendcore.diagnostics import Level, Location


def _counts(findings: Sequence[Finding]) -> dict[Level, int]:
    counts = collections.Counter(finding.level for finding in findings)
    return {level: counts[level] for level in (Level.ERROR, Level.WARNING)}


def summary(findings: Sequence[Finding], status: int) -> str:
    counts = ", ".join(f"{count} {level}{'s' * (count != 1)}" for level, count in _counts(findings).items())
    return f"ascendcore: {counts}{'; the script did not end normally' if status else ''}"


def _text(findings: Sequence[Finding], status: int) -> str:
    return "\n".join([*(finding.diagnostic.render(finding.level) for finding in findings), summary(findings, status)])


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


def _json(findings: Sequence[Finding], status: int) -> str:
    counts = {f"{level}s": count for level, count in _counts(findings).items()}
    return json.dumps({"findings": list(map(_json_finding, findings)), **counts, "script_status": status}, indent=2)


def _sarif_place(location: Location) -> dict[str, object]:
    """Code hosts match a path to their files only if it is relative to the checkout."""
    path, root = pathlib.Path(location.file).absolute(), pathlib.Path.cwd()
    uri = urllib.parse.quote(bytes(path.relative_to(root))) if path.is_relative_to(root) else path.as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(location.line, 1)}}}


def _sarif_result(finding: Finding) -> dict[str, object]:
    diagnostic = finding.diagnostic
    related = dict.fromkeys((*diagnostic.related, *diagnostic.location.callers()))
    return {
        "ruleId": diagnostic.code,
        "level": finding.level,
        "message": {"text": "\n".join((diagnostic.text, *diagnostic.notes()))},
        "locations": [_sarif_place(diagnostic.location)],
        "relatedLocations": [{"id": k, **_sarif_place(location)} for k, location in enumerate(related)],
    }


def _sarif(findings: Sequence[Finding], status: int) -> str:
    rules = [{"id": code} for code in sorted({finding.diagnostic.code for finding in findings})]
    run = {
        "tool": {"driver": {"name": "ascendcore", "version": importlib.metadata.version("ascendcore"), "rules": rules}},
        "invocations": [{"executionSuccessful": status == 0}],
        "results": list(map(_sarif_result, findings)),
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)


FORMATS: dict[str, Callable[[Sequence[Finding], int], str]] = {"text": _text, "json": _json, "sarif": _sarif}
"""Each takes the findings and the script's own exit status."""
