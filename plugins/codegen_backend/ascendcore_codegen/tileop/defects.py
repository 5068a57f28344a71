"""Where the device's code for a form does not do what `index_out_cast` means."""

from collections.abc import Iterator

from ascendcore_codegen.tileop.statement import IndexOutCast

_NZ_COLUMNS = 32
_OTHER_FORM = "set codegen_support_tile_tensor = false in the config"


def defects(statement: IndexOutCast) -> Iterator[tuple[str, str]]:
    """What goes wrong whatever the indices are, and what to try."""
    form, mode, rank = statement.form, statement.cache_mode, len(statement.gm_shape)
    (b, s), (*_, d) = statement.index_shape or (), statement.src_shape or ()
    if form == "tile_tensor" and mode == "PA_BNSD" and s > 1:
        yield "steps through the source by elements, not by rows", f"use tiles of one row, or {_OTHER_FORM}"
    if form == "tile_tensor" and mode == "PA_NZ":
        yield "writes each row unbroken, not in the NZ layout", _OTHER_FORM
    elif mode == "PA_NZ" and d % _NZ_COLUMNS:
        yield f"copies only {d - d % _NZ_COLUMNS} of the {d} columns", f"pad the rows to a multiple of {_NZ_COLUMNS}"
    if mode == "PA_BSND" and rank == 4 and s > 1 and form in ("static", "dynamic_aligned"):
        yield f"does not compile for a tile with {s} positions of a sequence", "give axis 1 a tile extent of 1"
    if mode == "PA_BSND" and rank == 2 and b > 1 and s > 1:
        yield f"crashes on an index tile of {b} x {s}", f"use a tile height that divides {s}"


def on_a_negative_index(statement: IndexOutCast) -> str | None:
    """None if the row is skipped, as it should be."""
    if statement.form == "static":
        return "writes to a wild address"
    if statement.form != "tile_tensor" and statement.cache_mode == "PA_BSND":
        return "loses the rest of that row of the index, and misreads later rows"
    return None
