"""`masked-access`: under a mask that is not a range, the device accesses every lane and selects afterwards."""

from ascendcore.diagnostics import Diagnostic
from ascendcore_numpy.batch import first_true
from ascendcore_numpy.check import hook
from ascendcore_numpy.events import Access


@hook
def access(access: Access) -> None:
    op, buffer = access.ctx.op, access.buffer
    if access.mask is None or op not in access.ctx.walker.irregularly_masked or op.args["buffer"].rank:
        return
    if not access.is_on_chip and access.outside is not None and (touched := access.outside & ~access.mask).any():
        lane = first_true(touched)
        text = f"a masked-off lane of this {access.kind} is at offset {access.offset(lane)}, outside {buffer.name!r}"
        why = "the mask is not a range on each axis, so the device touches every lane and selects afterwards"
        hint = "give masked-off lanes an address inside the tensor, as tl.where(mask, index, 0) does"
        access.report(Diagnostic("masked-access", text, op.location, hint, details=(why,)), lane)
