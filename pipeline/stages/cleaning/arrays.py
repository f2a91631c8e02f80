"""Robust statistics and runs along the time axis, for all series of a chunk at once. NaN is always skipped."""

from collections.abc import Sequence

import numpy as np

from ...core.history import Flags, Floats, Integers


def row_quantiles(values: Floats, *levels: float) -> list[Floats]:
    """Return a column for each level: the value at or below that share of each row, or NaN for an empty row."""
    ordered, last = np.sort(values, axis=1), np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0)
    return [np.take_along_axis(ordered, (level * last).astype(np.intp), axis=1) for level in levels]


def median_of(arrays: Sequence[Floats], fewest: int = 1) -> Floats:
    """Return the median across a few arrays, where at least `fewest` have a value."""
    ordered = list(arrays)
    # On so few arrays a bubble sort is many times as fast as NumPy's. `maximum` moves NaN to the end.
    for end in range(len(ordered) - 1, 0, -1):
        for i in range(end):
            ordered[i], ordered[i + 1] = np.fmin(ordered[i], ordered[i + 1]), np.maximum(ordered[i], ordered[i + 1])
    median = np.full_like(ordered[0], np.nan)
    for count in range(fewest, len(ordered) + 1):
        middle = ordered[count // 2] if count % 2 else (ordered[count // 2 - 1] + ordered[count // 2]) / 2
        np.copyto(median, middle, where=~np.isnan(ordered[count - 1]))
    return median


def at_steps(values: Floats, steps: Integers) -> Floats:
    """Gather each row's values at the given steps. A step outside the array gives NaN."""
    gathered = values.take(steps, axis=1, mode="clip")
    gathered[:, (steps < 0) | (steps >= values.shape[1])] = np.nan
    return gathered


def flags_at(flags: Flags, steps: Integers) -> Flags:
    """Gather each row's flags at the given steps. A step outside the array gives false."""
    return flags.take(steps, axis=1, mode="clip") & (steps >= 0) & (steps < flags.shape[1])


def within(flags: Flags, distance: int) -> Flags:
    """Mark the steps that lie at most `distance` from a flagged one."""
    return window_sums(flags.astype(np.float32), distance) > 0


def window_sums(values: Floats, distance: int) -> Floats:
    """Add up the values from `distance` steps before each step to as many after it."""
    sums, steps = np.pad(values.cumsum(axis=1), [(0, 0), (1, 0)]), np.arange(values.shape[1])
    return sums.take(steps + distance + 1, axis=1, mode="clip") - sums.take(steps - distance, axis=1, mode="clip")


class Runs:
    """The runs of steps between the breaks of each row."""

    def __init__(self, breaks: Flags) -> None:
        self._steps = breaks.shape[1]
        steps = np.arange(self._steps, dtype=np.int32)
        self.previous = np.maximum.accumulate(np.where(breaks, steps, -1), axis=1)
        self.next = np.minimum.accumulate(np.where(breaks, steps, self._steps)[:, ::-1], axis=1)[:, ::-1]

    @property
    def durations(self) -> Integers:
        """The length of the run that each step lies in, which is 0 at a break."""
        return np.maximum(self.next - self.previous - 1, 0)

    @property
    def is_last(self) -> Flags:
        """Mark the run that reaches the end."""
        return self.next == self._steps

    @property
    def starts(self) -> Flags:
        return self.previous == np.arange(self._steps) - 1

    def count(self, flags: Flags) -> Integers:
        """Count, for each step, the flagged steps of its run."""
        sums = np.pad(flags.cumsum(axis=1, dtype=np.int32), [(0, 0), (1, 0)])
        starts = np.arange(len(sums))[:, None] * sums.shape[1]  # A flat `take` is twice as fast as one along an axis.
        return np.maximum(sums.take(starts + self.next) - sums.take(starts + 1 + self.previous), 0)
