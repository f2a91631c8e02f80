"""Define all that a model is ever handed: a history that ends at a cutoff, and the known future."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Integers = NDArray[np.integer]
EXACT_FLOATS = 2**24  # A float of 32 bits holds every whole number up to this one.


class Covariate(BaseModel, frozen=True):
    """A covariate describes one column on the last axis of `known`, `past` or `static`.

    Attributes:
        name: The column's name.
        categories: The categories, whose positions the arrays hold, or None for a numeric covariate.
        late: How many of the categories, at the end, do not occur before the backtest.
        fill: The constant that the project puts in the column's gaps, if it names one.
    """

    name: str
    categories: tuple[str, ...] | None = None
    late: int = 0
    fill: float | None = None


class Layout(BaseModel, frozen=True):
    """A layout says what the axes of a `History` and a `Future` mean.

    Attributes:
        horizon: How many steps to forecast, the gap included. Step 0 is the period after the cutoff.
        gap: How many steps at the start of the horizon are neither published nor scored.
        variables: The names of the targets. Row `i` holds the target `variables[i % len(variables)]`.
        known: The covariates that are known ahead, in the order of the last axis of `known`.
        past: The covariates that are known only up to the cutoff, in the order of the last axis of `past`.
        static: The covariates that do not change with time, in the order of the last axis of `static`.
        season: The season of seasonal naive, the statistical models and scaled metrics, in periods. 1 means none.
        seasons: Every lag at which patterns may repeat, in periods, shortest first.
        cycles: The length in periods of the calendar cycle behind each column of `phases`.
    """

    horizon: int
    gap: int = 0
    variables: tuple[str, ...] = ("y",)
    known: tuple[Covariate, ...] = ()
    past: tuple[Covariate, ...] = ()
    static: tuple[Covariate, ...] = ()
    season: int = 1
    seasons: tuple[int, ...] = ()
    cycles: tuple[float, ...] = ()

    def keeping(self, names: Collection[str]) -> Self:
        """Return the same layout with only the named time-varying covariates."""
        roles = {"known": self.known, "past": self.past}
        return self.model_copy(update={role: tuple(c for c in all_ if c.name in names) for role, all_ in roles.items()})


@dataclass(frozen=True)
class History:
    """A history holds all that is known of some series up to the cutoff, which is its last step.

    A row is one target of one series, and the targets of a series are adjacent. All rows share one time axis,
    oldest step first. NaN marks a missing value, also before a series starts, so a new series is all NaN.
    A category is stored as its position in `Covariate.categories`.

    Attributes:
        layout: The horizon, the seasons, and the names of the targets and covariates.
        target: The observations, shaped (rows, steps).
        known: The covariates that are known ahead, shaped (rows, steps, covariates). `Future` continues them.
        past: The covariates that are known only up to the cutoff, shaped (rows, steps, covariates).
        static: The covariates that do not change with time, shaped (rows, covariates).
        phases: How far through each of `layout.cycles` each step starts, from 0 to 1, shaped (steps, cycles).
    """

    layout: Layout
    target: Floats
    known: Floats
    past: Floats
    static: Floats
    phases: Floats

    @property
    def observed(self) -> Flags:
        """Return a mask of the steps that have an observation, shaped (rows, steps)."""
        return ~np.isnan(self.target)

    @property
    def counts(self) -> Integers:
        """Return how many observations each row has."""
        return self.observed.sum(axis=1)

    def take(self, rows: Flags | Integers | slice) -> Self:
        """Return the history of the rows that a mask, an array of positions or a slice selects."""
        return replace(
            self, target=self.target[rows], known=self.known[rows], past=self.past[rows], static=self.static[rows]
        )


@dataclass(frozen=True)
class Future:
    """A future holds what is known ahead about the steps to forecast. Its rows are those of its `History`.

    Attributes:
        known: The covariates of `layout.known`, shaped (rows, horizon, covariates). NaN marks a missing value.
        phases: How far through each of `layout.cycles` each step starts, from 0 to 1, shaped (horizon, cycles).
    """

    known: Floats
    phases: Floats

    def take(self, rows: Flags | Integers | slice) -> Self:
        """Return the future of the rows that a mask, an array of positions or a slice selects."""
        return replace(self, known=self.known[rows])


def mean_of_present(values: Floats, axis: int | None = 1) -> Floats:
    """Return the mean as `np.nanmean` does, without its warning for a series that has no values."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(present, values, 0).sum(axis, np.float64) / present.sum(axis)


def is_whole(values: Floats) -> Flags:
    """Return, for each row, whether all its values present are whole numbers."""
    return ~np.any(np.floor(values) < values, axis=1)


def last_present(values: Floats) -> tuple[Floats, Integers]:
    """Return the last value along axis 1 that is not NaN, and how many positions lie after it."""
    age = (~np.isnan(values[:, ::-1])).argmax(axis=1)
    return np.take_along_axis(values[:, ::-1], age[:, None], axis=1)[:, 0], age


def by_season(values: Floats, season: int) -> Floats:
    """Fold axis 1 into (cycles, season), so that the next step falls on position 0 of the season."""
    padding = [(0, 0), (-values.shape[1] % season, 0), *[(0, 0)] * (values.ndim - 2)]
    padded = np.pad(values, padding, constant_values=np.nan)
    return padded.reshape(len(values), padded.shape[1] // season, season, *values.shape[2:])


def changes(values: Floats, lag: int) -> Floats:
    """Return each value less the one `lag` steps before it."""
    return values[:, lag:] - values[:, :-lag]
