"""The conformance kit: what an op's cases are written with. `ascendcore conformance` runs them."""

from ascendcore.conformance.case import Case, Memory, Scenario
from ascendcore.conformance.samples import edge_values, small_values

__all__ = ["Case", "Memory", "Scenario", "edge_values", "small_values"]
