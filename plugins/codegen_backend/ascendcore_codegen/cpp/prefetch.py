"""Prefetches what a window will cover in a later trip of its loop, or in a later program."""

import math
from collections.abc import Callable

import attrs

from ascendcore_codegen.cpp.forecast import forecast_in
from ascendcore_codegen.cpp.function import Function
from ascendcore_codegen.cpp.lookahead import STRIP
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

_BURSTS = range(64, 1025)
"""The bytes that are prefetched at once."""
_MATRIX = 2
_ROWS_AHEAD = 8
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

    def of_load(self, tile: Tile) -> Tile:
        """Gives the tile to read instead."""
        function = self._function
        if self._is_short_line(tile):
            self._at_once(tile)
        elif math.prod(tile.shape) <= STRIP or self._rank > _MATRIX:
            pass
        elif self._rank == 1:
            self._lead(tile, function.lookaheads.for_line(tile.dtype), self._origin_after(1))
        elif function.factors:
            self._lead(tile, function.lookaheads.for_factor(), self._origin_after(1))
        elif len(tile.shape) == _MATRIX and tile.shape[1] * tile.dtype.size >= _BURSTS.start:
            return self._of_matrix(tile)
        return tile

    def _of_matrix(self, tile: Tile) -> Tile:
        function = self._function
        if self._origin.shape:
            return picked_rows(function, tile, lambda row: f"{self._buffer}.byte({self._window}.rows[{row}])")
        ahead, later = function.lookaheads.for_matrix(), self._origin_after(1)
        if not (ahead and later):
            return tile
        self._lead(tile, ahead, f"{self._window}.unless_adjoining({later})")
        return _row_by_row(function, tile, lambda row, size: f"{ahead}.prefetch_row({row}, {size});")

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

    def _lead(self, tile: Tile, ahead: str | None, later: str | None) -> None:
        if ahead and later:
            self._function.code.line(f"{self._window}.lead<{type_name(tile.dtype)}>({ahead}, {self._buffer}, {later});")


def picked_rows(function: Function, matrix: Tile, address: Callable[[Expr], str]) -> Tile:
    """`matrix`, whose rows lie anywhere. Reading one prefetches a later one."""

    def statement(row: Expr, size: int) -> str:
        later = call("ac::lesser<i64>", infix(row, "+", Expr(str(_ROWS_AHEAD))), matrix.shape[0] - 1)
        return f"{call('ac::prefetch', address(later), size)};"

    return _row_by_row(function, matrix, statement)


def _row_by_row(function: Function, matrix: Tile, statement: Callable[[Expr, int], str]) -> Tile:
    """The first loop that reads `matrix` starts each row with `statement(row, the bytes to prefetch)`."""
    code, size, is_pending = function.code, min(matrix.shape[1] * matrix.dtype.size, _BURSTS[-1]), True

    def lane(index: Index) -> Expr:
        nonlocal is_pending
        if is_pending and not function.is_rare:
            is_pending, (row, column) = False, index
            if column == ZERO:
                code.line(statement(row, size))
            elif code.is_invariant(row.text):
                with code.hoisted():
                    code.line(statement(row, size))
        return matrix.at(index)

    return attrs.evolve(matrix, at=lane)
