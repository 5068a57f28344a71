"""`masked-access`: under a mask that is not a range, the device accesses every lane and selects afterwards.

After 3.2, Triton-Ascend leaves out the lanes that a range in `range & other` turns off. Those lanes get a mark.
"""

import functools

import numpy as np

from ascendcore.diagnostics import Diagnostic
from ascendcore_numpy.batch import Array, Ctx, Wrapping, first_true
from ascendcore_numpy.check import hook, wrapper
from ascendcore_numpy.events import Access
from ascendcore_numpy.shadows import shadowed, shadows

_NAME = "masked-access"
_WHY = "the mask is not a range on each axis, so the device touches every lane and selects afterwards"
_ONLY_OLD = "this holds only for toolchain 3.2: later versions keep to the part of the mask that is a range"
_HINT = (
    "give masked-off lanes an address inside the tensor, as tl.where(mask, index, 0) does; "
    "a range is `lane + scalar` on the left of <, <=, >= or =="
)


@wrapper
def binary(ctx: Ctx, fn: str, lhs: Array, rhs: Array) -> Wrapping[Array]:
    result = yield
    if fn != "and" or not (ranges := ctx.walker.range_parts):
        return result
    sides = zip(ctx.op.operands, (lhs, rhs), strict=True)
    cuts = [np.logical_not(side) if value in ranges else shadows(side).get(_NAME) for value, side in sides]
    found = [cut for cut in cuts if cut is not None]
    return shadowed(result, {_NAME: functools.reduce(np.logical_or, found)}) if found else result


@hook
def access(access: Access) -> None:
    op, buffer, launch = access.ctx.op, access.buffer, access.ctx.state.run.launch
    if op not in access.ctx.walker.irregularly_masked or access.mask is None or op.args["buffer"].rank:
        return
    if access.is_on_chip or access.outside is None or (launch.call and launch.call.dialect != "triton"):
        return
    on_old = access.outside & ~access.mask
    on_latest = on_old & ~shadows(access.mask).get(_NAME, np.False_)
    toolchain = launch.settings.toolchain
    touched = on_latest if toolchain == "latest" or on_latest.any() else on_old
    if touched.any():
        lane, details = first_true(touched), (_WHY,) if toolchain or on_latest.any() else (_WHY, _ONLY_OLD)
        text = f"a masked-off lane of this {access.kind} is at offset {access.offset(lane)}, outside {buffer.name!r}"
        access.report(Diagnostic(_NAME, text, op.location, _HINT, details=details), lane)
