"""Judges every config of a tuned kernel. Like the device's tuner, ours then passes over those that are refused."""

import collections
from collections.abc import Collection, Iterable, Iterator, Mapping

import attrs

from ascendcore.backend import Call, Settings, report, working
from ascendcore.diagnostics import Diagnostic, Level
from ascendcore_npuir import judge, tally
from ascendcore_npuir.verdicts import Outcome

__tracebackhide__ = True


def passed_over(calls: Mapping[str, Call], settings: Settings, estimated: Iterable[Collection[str]]) -> set[str]:
    """`estimated` are the other plugins' answers, which count only for a config that has no verdict."""

    def submit(call: Call, *, with_advice: bool) -> judge.Case:
        return judge.submit(call, call.function.location, settings, with_advice=with_advice)

    cases = {config: submit(call, with_advice=False) for config, call in calls.items()}
    findings: dict[Outcome, dict[str, Diagnostic]] = collections.defaultdict(dict)
    for config, case in cases.items():
        with working("compiling", f"the config {config}"):
            tally.add(case)
        if (verdict := case.verdict.result()).outcome is not Outcome.COMPILED:
            findings[verdict.outcome][config] = verdict.findings[0]
    refused, unknown = findings[Outcome.REFUSED], findings[Outcome.NOT_COMPILED]
    if refused and len(refused) == len(calls):
        first = next(iter(calls))
        refused[first] = submit(calls[first], with_advice=True).verdict.result().findings[0]
        report(_merged(refused, f"none of the {len(calls)} configs compiles"), settings)
    else:
        for group in (*_by_line(refused), *_by_line(unknown)):
            finding = _merged(group, f"this holds for {len(group)} of {len(calls)} configs")
            report(finding, attrs.evolve(settings, levels={finding.code: Level.WARNING, **settings.levels}))
    return {*refused, *(config for answer in estimated for config in answer if config in unknown)}


def _by_line(findings: Mapping[str, Diagnostic]) -> Iterator[dict[str, Diagnostic]]:
    """A line is reported once for each code, so its finding must name all its configs."""
    groups: dict[object, dict[str, Diagnostic]] = collections.defaultdict(dict)
    for config, finding in findings.items():
        groups[finding.location, finding.code][config] = finding
    return iter(groups.values())


def _merged(findings: Mapping[str, Diagnostic], lead: str) -> Diagnostic:
    (_, first), *others = findings.items()
    more = (f"with {config}" + f": {each.text}" * (each.text != first.text) for config, each in others)
    return attrs.evolve(first, details=(lead, *first.details, *more))
