"""The files that hold the answers of triton-ascend 3.2.0 and ascendnpu-ir 1.2.0."""

import json
import pathlib

CHIPS = ("Ascend910B1", "Ascend910_9391", "Ascend910_9589")
"""One of each family that the toolchain has a target for. The first gets every case of refusal."""


def _path(name):
    return pathlib.Path(__file__).with_name(f"{name}.json")


def read(name):
    return json.loads(_path(name).read_text())


def write(name, labels):
    lines = (f"{json.dumps(case)}: {json.dumps(label)}" for case, label in labels.items())
    _path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")
