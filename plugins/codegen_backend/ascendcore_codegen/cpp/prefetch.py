"""Prefetches what a window will cover in a later trip of its loop, or in a later program."""

import math

import attrs

from ascendcore_codegen.cpp.forecast import forecast_in
from ascendcore_codegen.cpp.function import Function
from ascendcore_codegen.cpp.lookahead import STRIP
from ascendcore_codegen.cpp.syntax import ZERO, Expr, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

_BURSTS = range(64, 1025)
"""The bytes that are prefetched at once."""
_SHORT_TRIPS = 4  # a trip over a short line is over before the memory answers


@attrs.frozen
class Prefetcher:
    _function: Function
    _window: str
    _buffer: str
    _rank: int
    _origin: Tile

    def of_store(self, tile: Tile) -> None:
        if self._is_short_line(tile):
            self._at_once(tile)

    def of_load(self, tile: Tile, strides: tuple[Tile, ...]) -> Tile:
        """Gives the tile to read instead."""
        function, is_large = self._function, math.prod(tile.shape) > STRIP
        if self._is_short_line(tile):
            self._at_once(tile)
        elif is_large and self._rank == 1:
            self._lead(tile, function.lookaheads.for_line(tile.dtype))
        elif is_large and self._rank == 2 and function.factors:
            self._lead(tile, function.lookaheads.for_factor())
        elif is_large and self._has_rows_apart(tile, strides) and (ahead := function.lookaheads.for_matrix()):
            self._lead(tile, ahead)
            return self._row_by_row(tile, ahead)
        return tile

    def _has_rows_apart(self, tile: Tile, strides: tuple[Tile, ...]) -> bool:
        """The CPU's own prefetcher follows rows that adjoin."""
        is_matrix = self._rank == len(tile.shape) == 2
        return is_matrix and tile.shape[1] * tile.dtype.size >= _BURSTS.start and strides[0].constant != tile.shape[1]

    def _is_short_line(self, tile: Tile) -> bool:
        return self._rank == 1 and tile.shape[0] * tile.dtype.size in _BURSTS

    def _origin_after(self, trips: int) -> str | None:
        function = self._function
        if (forecast := forecast_in(function.innermost_loop, self._origin)) and forecast.is_indirect:
            return str(forecast.after(trips))
        predictor = function.lookaheads.predictor()
        return predictor and f"{predictor}.after({trips}, {self._window}.origin())"

    def _at_once(self, tile: Tile) -> None:
        if later := self._origin_after(_SHORT_TRIPS):
            self._function.code.line(f"{self._window}.prefetch<{type_name(tile.dtype)}>({self._buffer}, {later});")

    def _lead(self, tile: Tile, ahead: str | None) -> None:
        if later := ahead and self._origin_after(1):
            self._function.code.line(f"{self._window}.lead<{type_name(tile.dtype)}>({ahead}, {self._buffer}, {later});")

    def _row_by_row(self, tile: Tile, ahead: str) -> Tile:
        """The first loop that reads the rows of `tile` prefetches those of the next one."""
        function, size = self._function, min(tile.shape[1] * tile.dtype.size, _BURSTS[-1])
        is_pending = True

        def lane(index: Index) -> Expr:
            nonlocal is_pending
            if is_pending and not function.is_rare:
                is_pending, (row, column) = False, index
                statement = f"{ahead}.prefetch_row({row}, {size});"
                if column == ZERO:
                    function.code.line(statement)
                elif function.code.is_invariant(row.text):
                    with function.code.hoisted():
                        function.code.line(statement)
            return tile.at(index)

        return attrs.evolve(tile, at=lane)
