"""Finds the cases of each op from its declaration, and gathers what a backend makes of them."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterable
from typing import Any

import attrs
import numpy as np

from ascendcore import runtime
from ascendcore.activation import activate
from ascendcore.conformance import cases
from ascendcore.conformance.case import Case, Scenario
from ascendcore.conformance.trials import Outcome, Recorder, try_cases, try_scenario
from ascendcore.diagnostics import AscendcoreError
from ascendcore.ir import OpSpec
from ascendcore.plugins import registered, registry
from ascendcore.plugins.registry import checking_every_hook

_NO_HOOK = Outcome("any case", frozenset(), "there is no hook for it, and it has no default", is_missing=True)


@functools.cache
def core_rules() -> dict[str, Callable[[], Iterable[object]]]:
    """The core keeps its cases apart from its ops, so that a launch never loads them. Each bears its op's name."""
    modules = (
        importlib.import_module(each.name) for each in pkgutil.walk_packages(cases.__path__, f"{cases.__name__}.")
    )
    return {
        name: rule
        for module in modules
        for name, rule in inspect.getmembers(module, inspect.isgeneratorfunction)
        if rule.__module__ == module.__name__ and not name.startswith("_")
    }


def _cases_of(spec: OpSpec[..., Any]) -> list[Case | Scenario]:
    rule = spec.cases_rule or core_rules().get(spec.name, list)
    try:
        given = list(rule())
    except Exception as error:
        raise AscendcoreError(f"the cases of {spec.name!r} cannot be made: {type(error).__name__}: {error}") from error
    valid = [case for case in given if isinstance(case, Case | Scenario)]
    if len({case.name for case in valid}) < len(given):
        raise AscendcoreError(f"each case of {spec.name!r} must be a Case or a Scenario, with a name of its own")
    return valid


def survey(backend: str, names: Collection[str]) -> dict[str, list[Outcome]]:
    """The outcomes of the cases of these ops."""
    activate()
    recorder = Recorder()
    with registered(recorder, "conformance"), checking_every_hook(), runtime.use(backend), np.errstate(all="ignore"):
        specs = registry().ops

        @functools.cache
        def own(name: str) -> list[Case | Scenario]:
            return _cases_of(specs[name])

        @functools.cache
        def played(name: str) -> list[Outcome]:
            return [try_scenario(case, recorder) for case in own(name) if isinstance(case, Scenario)]

        def outcomes(name: str) -> list[Outcome]:
            if not own(name):
                shared = ((other, outcome) for other in specs for outcome in played(other) if name in outcome.ops)
                found = [attrs.evolve(outcome, case=f"{outcome.case} (of {other})") for other, outcome in shared]
                is_lacking = name not in registry().binding(backend).hooks and not specs[name].default_rule
                return [_NO_HOOK] if is_lacking and not found else found
            tried = [*try_cases([case for case in own(name) if isinstance(case, Case)]), *played(name)]
            return [_about(name, outcome) for outcome in tried]

        return {name: outcomes(name) for name in names}


def _about(name: str, outcome: Outcome) -> Outcome:
    if outcome.problem or name in outcome.ops:
        return outcome
    return attrs.evolve(outcome, problem=f"the case shows nothing, since its IR has no {name}")
