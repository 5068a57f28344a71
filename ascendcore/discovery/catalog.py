"""What to install for a backend or a verb that is absent. The core imports none of these."""

import attrs


@attrs.frozen
class Distribution:
    name: str
    folder: str
    backends: tuple[str, ...]
    verbs: tuple[str, ...]
    keys: tuple[str, ...] = ()
    """Config keys that matter to it alone, so that a shared config file still loads where it is not installed."""

    def __str__(self) -> str:
        return f"{self.name}: run `pip install ./plugins/{self.folder}` in a clone of ascendcore"


CATALOG = (
    Distribution("ascendcore-numpy", "numpy_backend", ("numpy", "check", "explain"), ("check", "explain")),
    Distribution(
        "ascendcore-codegen",
        "codegen_backend",
        ("auto", "cpp", "ascendc", "tileop"),
        ("emit",),
        ("always_optimize", "codegen_support_tile_tensor", "support_dynamic_aligned"),
    ),
    Distribution("ascendcore-symbolic", "symbolic", ("symbolic",), ("prove", "eval"), ("prove", "prove_any_data")),
    Distribution(
        "ascendcore-npuir", "npuir", (), ("compile",), ("toolchain_python", "toolchain_compiler", "toolchain_timeout")
    ),
)

BACKENDS = {backend: each for each in CATALOG for backend in each.backends}
VERBS = {verb: each for each in CATALOG for verb in each.verbs}
KEYS = frozenset(key for each in CATALOG for key in each.keys)
