"""How a forest's trees draw their rows."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.tree.bags import draw_by_weight, draw_evenly
from ..._data.sample import Sample
from ..._utils.limits import MAX_ROWS
from ..._utils.progress import Progress
from .._base import Totals

_DRAWS_AT_ONCE = 1 << 22


def checksum_of(sample: Sample) -> int:
    """A number that tells whether a later fit has the same targets in the same order."""
    return zlib.crc32(np.ascontiguousarray(sample.targets).data)


def count_draws(max_samples: float | None, sample: Sample) -> int:
    """The size of a bag."""
    if max_samples is None:
        return sample.table.n_rows
    if isinstance(max_samples, Integral):
        size: float = int(max_samples)
    else:
        totals = Totals.of(sample)
        # Weights that average below one are shares, not counts of rows.
        size = float(max_samples) * max(totals.weight, totals.rows)
    if size > MAX_ROWS:
        raise ValueError(
            f"max_samples={max_samples!r} asks for more than {MAX_ROWS:,} draws for each tree. A "
            "float is a share of the total weight, so pass an int or scale the weights down."
        )
    return max(int(size), 1)


@dataclass(frozen=True, eq=False)
class Bags:
    """With a tree's seed, all that is needed to draw its rows again."""

    n_rows: int
    checksum: int
    n_draws: int | None = None  # None gives every row once.
    weights: NDArray[np.float64] | None = None  # Rows are drawn in proportion to these.

    def __post_init__(self) -> None:
        # These may come from a file, and the kernels trust them.
        sizes = self.n_rows, 1 if self.n_draws is None else self.n_draws
        weights = self.weights
        if not all(type(size) is int and 0 < size <= MAX_ROWS for size in sizes) or not (
            weights is None
            or (
                (weights.dtype, weights.shape) == (np.float64, (self.n_rows,))
                and weights.min() >= 0
                and weights.max() == 1
            )
        ):
            raise ValueError("The forest's bags have impossible sizes or weights.")

    @classmethod
    def of(cls, sample: Sample, n_draws: int | None) -> Bags:
        weights = sample.weights
        if weights is not None:
            is_even = n_draws is None or weights.min() == weights.max()
            weights = None if is_even else weights / weights.max()
        return cls(sample.table.n_rows, checksum_of(sample), n_draws, weights)

    def stored(self) -> list[Any]:
        return [self.n_rows, self.checksum, self.n_draws, self.weights]

    @cached_property
    def _lookup(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        assert self.weights is not None
        ends = self.weights.cumsum()
        ends /= ends[-1]
        size = 1 << self.n_rows.bit_length()  # A power of two, so that scaling by it is exact.
        return ends, ends.searchsorted(np.arange(size) / size, "right")

    def _draw(self, seed: int, first: int, count: int) -> NDArray[np.int32]:
        if self.weights is None:
            return draw_evenly(seed, first, count, self.n_rows)
        return draw_by_weight(seed, first, count, *self._lookup)

    def rows(self, seed: int) -> NDArray[np.int32]:
        """The rows of one bag, in the order of drawing."""
        if self.n_draws is None:
            return np.arange(self.n_rows, dtype=np.int32)
        return self._draw(seed, 0, self.n_draws)

    def counts(self, seed: int, progress: Progress) -> NDArray[np.intp]:
        """How often one bag holds each row."""
        n_draws, step = self.n_draws, max(_DRAWS_AT_ONCE, self.n_rows)
        if n_draws is None or n_draws <= step:
            return np.bincount(self.rows(seed), minlength=self.n_rows)
        counts = np.zeros(self.n_rows, np.intp)
        for first in range(0, n_draws, step):
            rows = self._draw(seed, first, min(step, n_draws - first))
            counts += np.bincount(rows, minlength=self.n_rows)
            progress.advance(0.0)
        return counts
