"""Python runs this at start-up in the children of `ascendcore run`, which puts this folder on their path."""

import importlib.machinery
import importlib.util
import os
import sys

# A child may be some other Python, which has no ascendcore and wants none.
if sys.version_info >= (3, 11) and importlib.util.find_spec("ascendcore"):
    importlib.import_module("ascendcore.activation").activate()

_others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
