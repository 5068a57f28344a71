"""Analyses and rewrites of the IR that more than one backend needs."""

from ascendcore.ir.rewrite import rewrite
from ascendcore.passes.defaults import Target
from ascendcore.passes.pipeline import STANDARD_PASSES, Pass

__all__ = ["STANDARD_PASSES", "Pass", "Target", "rewrite"]
