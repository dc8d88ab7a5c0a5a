"""Gaussian elimination for the small symmetric systems of compiled code, which can allocate nothing.

A matrix is its lower triangle, packed row after row. Row i holds the columns from `first[i]` to i, and element
(i, j) lies at `base[i] + j`. Zeros to the left of that envelope stay zero, so they are neither stored nor visited.
The last row may hold a right-hand side, which elimination then carries along.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inner
from dberm_pymc.parameters import Floats, Ints


class Envelope(NamedTuple):
    """Each row's first column, and the position that its column 0 would have."""

    first: Ints
    base: Ints


def envelope(first: Ints) -> Envelope:
    """The packing of rows that begin at these columns."""
    ends = np.cumsum(np.arange(len(first)) + 1 - first)
    return Envelope(np.asarray(first, dtype=np.int64), ends - 1 - np.arange(len(first)))


def packed_size(shape: Envelope) -> int:
    """The number of elements that a packed matrix holds."""
    return int(shape.base[-1]) + len(shape.base)


@inner
def eliminate(matrix: Floats, shape: Envelope, start: int, stop: int) -> None:
    """Turn the rows from `start` to `stop` into those of L D L', with D on the diagonal and L beneath it."""
    for i in range(start, stop):
        row, first = shape.base[i], shape.first[i]
        for j in range(first, i):
            above = shape.base[j]
            remainder = matrix[row + j]
            for k in range(max(first, shape.first[j]), j):
                remainder -= matrix[row + k] * matrix[above + k]
            matrix[row + j] = remainder
        for j in range(first, i):
            multiplier = matrix[row + j] / matrix[shape.base[j] + j]
            matrix[row + i] -= multiplier * matrix[row + j]
            matrix[row + j] = multiplier


@inner
def back_substitute(matrix: Floats, shape: Envelope, vector: Floats, start: int, stop: int) -> None:
    """Solve L' x = vector in place, for the rows from `start` to `stop`."""
    for i in range(stop - 1, start - 1, -1):
        if vector[i] != 0:
            for j in range(max(shape.first[i], start), i):
                vector[j] -= matrix[shape.base[i] + j] * vector[i]
