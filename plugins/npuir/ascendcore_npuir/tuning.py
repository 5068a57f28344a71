"""Judges every config of a tuned kernel. Like the device's tuner, ours then passes over those that are refused."""

from collections.abc import Collection, Iterable, Mapping

import attrs

from ascendcore.backend import Call, Settings, report
from ascendcore.diagnostics import Diagnostic, Level
from ascendcore_npuir import judge, tally
from ascendcore_npuir.verdicts import Outcome


def passed_over(calls: Mapping[str, Call], settings: Settings, estimated: Iterable[Collection[str]]) -> set[str]:
    """`estimated` are the other plugins' answers, which count only for a config that has no verdict.

    If all are refused, the first one runs, and its launch reports the error.
    """
    cases = {
        config: judge.submit(call, call.function.location, settings, with_advice=False)
        for config, call in calls.items()
    }
    verdicts = {config: case.verdict.result() for config, case in cases.items()}
    for case in cases.values():
        tally.add(case)
    refused = {config: each.findings[0] for config, each in verdicts.items() if each.outcome is Outcome.REFUSED}
    unknown = {config: each.findings[0] for config, each in verdicts.items() if each.outcome is Outcome.NOT_COMPILED}
    if len(refused) < len(calls):
        for finding in (*_by_line(refused, "the tuner passes over", len(calls)), *unknown.values()):
            is_chosen = settings.levels.get(finding.code) is not None
            report(finding, settings if is_chosen else attrs.evolve(settings, levels={finding.code: Level.WARNING}))
    return {*refused, *(config for answer in estimated for config in answer if config in unknown)}


def _by_line(findings: Mapping[str, Diagnostic], lead: str, total: int) -> list[Diagnostic]:
    """A line is reported once for each code, so its finding names all its configs."""
    groups: dict[object, list[str]] = {}
    for config, finding in findings.items():
        groups.setdefault((finding.location, finding.code), []).append(config)
    merged = []
    for first, *others in groups.values():
        more = (f"with {config}: {findings[config].text}" for config in others)
        details = (f"{lead} {1 + len(others)} of {total} configs for this", *findings[first].details, *more)
        merged.append(attrs.evolve(findings[first], details=details))
    return merged
