"""Evaluates PyPTO's symbolic scalars, and adds the verb `eval`."""

import argparse
from collections.abc import Callable, Mapping

from ascendcore import hookimpl
from ascendcore.ir.terms import Term
from ascendcore_symbolic.evaluator import command
from ascendcore_symbolic.evaluator.calls import CALLS
from ascendcore_symbolic.evaluator.evaluation import Environment, evaluate, fold

__all__ = ["Environment", "evaluate", "fold"]


@hookimpl
def ascendcore_runtime_calls() -> Mapping[str, Callable[..., int | Term]]:
    return CALLS


@hookimpl
def ascendcore_commands(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    command.add_arguments(add_command("eval", "evaluate a PyPTO symbolic scalar, as PyPTO prints it", command.run))
