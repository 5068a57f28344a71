"""Backend `tileop`, which prints the statement that PyPTO's compiler would for each `index_out_cast`."""

from ascendcore import hookimpl
from ascendcore.backend import Backend, Launch, Setting
from ascendcore.ir import Kernel
from ascendcore_codegen.tileop import kernels
from ascendcore_codegen.tileop.statement import IndexOutCast

__all__ = ["IndexOutCast"]


@hookimpl
def ascendcore_backends() -> list[Backend]:
    summary = "prints PyPTO's device statement for each paged cache update"
    return [Backend(name="tileop", summary=summary, emit=kernels.emit)]


@hookimpl
def ascendcore_settings() -> list[Setting[bool]]:
    return [kernels.TILE_TENSOR, kernels.DYNAMIC_ALIGNED]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    return [kernels, kernels.silent_hooks()] if backend == "tileop" else []


@hookimpl(trylast=True)  # after `emit` has seen the kernel
def ascendcore_launching(kernel: Kernel, launch: Launch) -> None:
    kernels.look_at_indices(kernel, launch)
