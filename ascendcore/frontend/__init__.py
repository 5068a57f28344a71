"""The one front end. It runs what is known at compile time as Python, and builds IR for the rest."""

from ascendcore.frontend.cells import Cell
from ascendcore.frontend.dialect import Dialect, Enclosure, Repetition, RuntimeRange, Traced
from ascendcore.frontend.function import JitFunction

__all__ = ["Cell", "Dialect", "Enclosure", "JitFunction", "Repetition", "RuntimeRange", "Traced"]
