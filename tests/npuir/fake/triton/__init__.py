"""As much of Triton-Ascend as the worker touches. It hands the launch's constants to the compiler as JSON."""

import json
import os
import pathlib
import subprocess

from . import backends, runtime  # noqa: F401


class JITFunction:
    def __init__(self, fn, **options):
        self.fn = fn

    def run(self, MODE, BLOCK, **others):
        if MODE == "front end crashes":
            os.abort()
        code = self.fn.__code__
        place = f'loc("{code.co_filename}":{code.co_firstlineno + 1}:4)'
        pathlib.Path("kernel.mlir").write_text(json.dumps([MODE, BLOCK, place]))
        subprocess.run(["bishengir-compile", "kernel.mlir", "-o", "kernel"], check=True)


jit = JITFunction
