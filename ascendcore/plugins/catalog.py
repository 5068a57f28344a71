"""What to install for a backend or a verb that is absent. Only messages use this: the core imports no plugin."""

import attrs


@attrs.frozen
class Distribution:
    name: str
    folder: str
    backends: tuple[str, ...]
    verbs: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}: run `pip install ./plugins/{self.folder}` in a clone of ascendcore"


CATALOG = (
    Distribution("ascendcore-numpy", "numpy_backend", ("numpy", "check"), ("check",)),
    Distribution("ascendcore-codegen", "codegen_backend", ("cpp", "ascendc", "tileop"), ("emit",)),
    Distribution("ascendcore-symbolic", "symbolic", ("symbolic",), ("prove", "eval")),
)

BACKENDS = {backend: each for each in CATALOG for backend in each.backends}
VERBS = {verb: each for each in CATALOG for verb in each.verbs}
