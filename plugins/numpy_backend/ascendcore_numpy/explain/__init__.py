"""Backend `explain`: `check`, with listeners that count each line's work and map each argument's accesses."""

from ascendcore.backend import Backend, Executable, Walker, implements
from ascendcore_numpy.interpreter import by_size


def _compile(walker: Walker) -> Executable:
    from ascendcore_numpy.explain.launches import Explainer  # noqa: PLC0415 - every run lists the backends

    return by_size(walker, Explainer)


BACKEND = Backend(
    name="explain",
    summary="check, with advice on speed, each line's costs and a map of each argument",
    extends="check",
    compile=_compile,
)

hook = implements("explain")
wrapper = implements("explain", wrapper=True)
