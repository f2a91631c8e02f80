"""Add up the cleaning stage's verdicts on the newest periods, with each series weighed by its volume."""

from dataclasses import dataclass, fields

import numpy as np

from ...core.history import Flags, Floats, mean_of_present
from ..cleaning.arrays import Runs
from ..cleaning.chunk import CleanChunk, CleanFile
from ..cleaning.expectation import SEASONS, Expectation
from ..cleaning.outliers import FAR, GROSS
from ..cleaning.reasons import FIRST_MASKED, Reason
from ..cleaning.timeline import Timeline
from ..panel.gaps import has_begun


@dataclass(frozen=True)
class PeriodSums:
    """These are the sufficient statistics of the checks. Each array is by target and step."""

    given: Floats  # This many series have a value.
    started: Floats  # This many have had one.
    size: Floats  # This is the sum of the absolute values, and the next is that of the outliers alone.
    outlier_size: Floats
    # The rest are usual volumes: that of the series that should have a value, and the parts of it that are in doubt.
    due: Floats
    lacking: Floats  # These values are late or incomplete, or their series has just fallen silent.
    outliers: Floats
    larger: Floats  # These lie so far from their expectation that they could be in another unit.
    smaller: Floats

    def __add__(self, other: "PeriodSums") -> "PeriodSums":
        return PeriodSums(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


def sum_periods(file: CleanFile, timeline: Timeline, new: int) -> PeriodSums:
    """Add up one chunk, of which the last `new` steps have not been published."""
    chunk = file.load()
    reasons, sizes, given = chunk.reasons_at()[:, : chunk.steps], np.abs(np.nan_to_num(chunk.own)), chunk.given
    started, is_outlier = has_begun(given), reasons == Reason.OUTLIER
    # An end that the user has declared is no surprise, and nor is one from before the last publication.
    was_selling = np.any(sizes[:, -new - timeline.lasting :] > 0, axis=1) & ~chunk.has_known_end
    is_lacking = np.isin(reasons, (Reason.LATE, Reason.INCOMPLETE)) | ((reasons == Reason.ENDED) & was_selling[:, None])
    is_due = started & ((reasons < FIRST_MASKED) | is_outlier | is_lacking)
    volumes, deviations = _volumes(chunk, new + SEASONS * timeline.lasting), _deviations(chunk, timeline)

    def total(values: Floats | Flags) -> Floats:
        return values.reshape(-1, len(chunk.layout.variables), chunk.steps).sum(axis=0, dtype=np.float64)

    parts = (True, is_lacking, is_outlier, _is_gross(deviations), _is_gross(-deviations))
    weighed = (total(volumes * (is_due & part)) for part in parts)
    return PeriodSums(total(given), total(started), total(sizes * given), total(sizes * is_outlier), *weighed)


def _is_gross(deviations: Floats) -> Flags:
    """Mark the huge deviations that came at once, unlike those of a series that glides towards zero."""
    is_huge = deviations > GROSS
    rows = is_huge.any(axis=1)
    runs = Runs(breaks=deviations[rows] < FAR / 2)
    is_huge[rows] &= runs.count(is_huge[rows]) > runs.count(deviations[rows] <= GROSS)
    return is_huge


def _volumes(chunk: CleanChunk, steps: int) -> Floats:
    """Return each row's mean size over its last steps or, if none of those is believed, over all."""
    sizes = np.abs(chunk.history().target)
    recent = mean_of_present(sizes[:, -steps:])
    return np.nan_to_num(np.where(np.isnan(recent), mean_of_present(sizes), recent))[:, None]


def _deviations(chunk: CleanChunk, timeline: Timeline) -> Floats:
    """Measure the outliers and the values that were believed because they lasted, which may be in a new unit too."""
    reasons = chunk.reasons_at()[:, : chunk.steps]
    tells = np.isin(reasons, (Reason.NONE, Reason.OUTLIER))
    tells &= chunk.target > 0  # A zero or a return says nothing about the unit.
    values = np.where(tells, chunk.target, np.nan).astype(np.float32)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Expectation(values, chunk.history().known, timeline).deviations
