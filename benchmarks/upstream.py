"""Times the kernels of speed.py once on Triton-Ascend's own interpreter, and prints the milliseconds as JSON.

Run it with the Python of a venv that has triton-ascend, torch and numpy, and not ascendcore. Its argument divides the
sizes.
"""

import contextlib
import importlib
import json
import os
import sys
import time
import types

import timing

EXTENSION = "triton.language.extra.cann.extension"


def main(shrink):
    os.environ["TRITON_INTERPRET"] = "1"
    try:
        importlib.import_module(EXTENSION)
    except ImportError:  # an older wheel, which can still run the kernels that use none of it
        package = EXTENSION.rpartition(".")[0]
        cann = sys.modules[package] = sys.modules["triton.language.extra"].cann = types.ModuleType(package)
        cann.extension = sys.modules[EXTENSION] = types.ModuleType(EXTENSION)
    times = {}
    for workload in importlib.import_module("speed").WORKLOADS:
        launch, output, with_torch, _ = workload(shrink)
        try:
            start = time.perf_counter()
            with contextlib.redirect_stdout(sys.stderr):
                launch()
            elapsed = (time.perf_counter() - start) * 1e3
            timing.verify(output, with_torch())
        except Exception as error:
            print(f"{workload.__name__}: {str(error).splitlines()[-1]}", file=sys.stderr)
        else:
            times[workload.__name__] = elapsed
    print(json.dumps(times))


if __name__ == "__main__":
    main(int(sys.argv[1]))
