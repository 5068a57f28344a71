"""Loads this folder as a package, and serves. Nothing around the folder may come onto the toolchain's path."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location("_worker", os.path.join(sys.path.pop(0), "__init__.py"))
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("_worker.server").serve(sys.argv[1])
