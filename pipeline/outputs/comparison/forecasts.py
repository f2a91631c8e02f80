"""The one layout in which the forecasts of either side are held."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ...stages.panel.labels import label


@dataclass(frozen=True)
class Forecasts:
    """One side of a comparison.

    Attributes:
        name: What the output calls this side.
        rows: The `point_key`, the `mean`, and a quantile for each level. They have `as_of` and `cutoff` if known.
        levels: The levels of the quantiles. A point forecast has only the median.
        notes: What the reader should know about how the rows came about.
    """

    name: str
    rows: pl.DataFrame
    levels: tuple[float, ...]
    notes: tuple[str, ...]


def point_key(ids: Sequence[str]) -> list[str]:
    """Name the columns that say which value is forecast."""
    return [*map(label, ids), "variable", "period"]
