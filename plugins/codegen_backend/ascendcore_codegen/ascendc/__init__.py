"""Backend `ascendc`: prints a PyAsc kernel as Ascend C, one call for each instruction."""

import importlib
from collections.abc import Mapping

from ascendcore import hookimpl
from ascendcore.backend import Backend, Walker

_FAMILIES = """
    creation elementwise conversion control tensors queues sync copies vector selection reduce gather transpose advanced
    lists scalars printing cores matmul dequant sorts cube
""".split()


def _emit(walker: Walker) -> Mapping[str, str]:
    from ascendcore_codegen.ascendc.translation import files  # noqa: PLC0415 - finding plugins stays light

    return files(walker)


@hookimpl
def ascendcore_backends() -> list[Backend]:
    return [Backend(name="ascendc", summary="writes PyAsc kernels as Ascend C, for the device's compiler", emit=_emit)]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    return [importlib.import_module(f"{__name__}.{family}") for family in _FAMILIES] if backend == "ascendc" else []
