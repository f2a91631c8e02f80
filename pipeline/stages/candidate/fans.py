"""The series that a forecast's chart shows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.history import Floats, Layout
from ...core.prediction import Prediction
from ..cleaning.chunk import CleanChunk

MOST_SERIES = 4
BANDS = (0.025, 0.25, 0.5, 0.75, 0.975)


@dataclass(frozen=True)
class Fan:
    title: str
    actual: Floats
    bands: Floats  # Each step of the horizon has a value for each of `BANDS`.


def shown_steps(layout: Layout) -> int:
    return max(2 * layout.horizon, min(2 * layout.season, 120), 30)


def largest(fans: Iterable[Fan]) -> list[Fan]:
    return sorted(fans, key=lambda fan: -np.nansum(np.abs(fan.actual)))[:MOST_SERIES]


def largest_fans(chunk: CleanChunk, prediction: Prediction) -> list[Fan]:
    recent = chunk.believed[:, -shown_steps(chunk.layout) :]
    fans = []
    for row in np.argsort(-np.nansum(np.abs(recent), axis=1), kind="stable")[:MOST_SERIES].tolist():
        key = chunk.keys.row(row, named=True)
        title = ", ".join([key["variable"], *(f"{name} {value}" for name, value in key.get("series", {}).items())])
        fans.append(Fan(title, recent[row].copy(), prediction.take([row]).at(BANDS)[0]))
    return fans
