import math
import statistics
from collections.abc import Callable, Sequence

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import converted
from ascendcore.ir import Value, dtypes


def _case(build: Callable[[Value], Value], exact: Callable[[float], float], at: Sequence[float], ulps: int = 4) -> Case:
    x = converted(at, dtypes.float32)
    return Case("float32", build, [x], converted(map(exact, x.tolist()), dtypes.float32), ulps=ulps)


def erfc() -> Cases:
    yield _case(ops.erfc, math.erfc, (-math.inf, -3, -0.2, 0, 0.7, 3.9, 4.1, 6, 9, 30, math.inf, math.nan))


def erfinv() -> Cases:
    def exact(y: float) -> float:
        return statistics.NormalDist(0, math.sqrt(0.5)).inv_cdf((y + 1) / 2) if abs(y) < 1 else y * math.inf

    yield _case(ops.erfinv, exact, (-1, -0.999, -0.5, 0, 0.001, 0.3, 0.9, 0.99999, 1, math.nan))


def lgamma() -> Cases:
    yield _case(ops.lgamma, math.lgamma, (-7.3, -0.5, 1e-6, 0.5, 1, 2, 3.7, 11, 1e6, math.inf, math.nan))


def digamma() -> Cases:
    def slope(x: float) -> float:
        return (math.lgamma(x + 1e-5) - math.lgamma(x - 1e-5)) / 2e-5

    yield _case(ops.digamma, slope, (-7.3, -0.4, 0.5, 1, 2, 3.7, 11, 100, math.nan))


def gamma() -> Cases:
    yield _case(ops.gamma, math.gamma, (-7.3, -1.5, -0.5, 1e-6, 0.5, 1, 5, 11.2, 30, math.inf, math.nan))


def bessel_i0() -> Cases:
    yield _case(ops.bessel_i0, lambda x: float(np.i0(x)), (-20, -3, 0, 0.5, 2, 7.9, 8.1, 50), ulps=8)
