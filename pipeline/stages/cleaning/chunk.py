"""A chunk with the cleaning stage's verdicts, which is what every later stage reads."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...core.history import Flags, Floats, History, Integers, is_whole
from ...core.prediction import Prediction, Status
from ..panel.chunk import Chunk, ChunkFile
from .origin import Origin
from .reasons import FIRST_MASKED, FIRST_UNSCORED, Reason


@dataclass(frozen=True, kw_only=True)
class CleanChunk(Chunk):
    """The values stay as they were delivered. A verdict is applied when a history is read."""

    ROW_ARRAYS: ClassVar = (*Chunk.ROW_ARRAYS, "reasons", "factors", "bases", "bounds", "means_zero")
    SHARED_ARRAYS: ClassVar = (*Chunk.SHARED_ARRAYS, "backs", "local")

    backs: Integers  # Each origin lies this many periods before the cutoff.
    local: Integers  # This is each step's position on the local clock.
    reasons: Integers  # These and the factors are by row, origin and step, through that origin's horizon.
    factors: Floats
    bases: Floats  # Models see each row less its base.
    bounds: Floats  # These are the lower and upper bound of each row that the project sets, or NaN.
    means_zero: Flags  # It is set where the row's source has `absent: zero`.

    def reasons_at(self, back: int = 0) -> Integers:
        return self.reasons[:, self.backs.tolist().index(back), : self.steps - back + self.layout.horizon]

    @property
    def believed(self) -> Floats:
        """The series' own values up to the cutoff, without those that are excluded or in doubt."""
        return np.where(self.reasons_at()[:, : self.steps] >= FIRST_UNSCORED, np.nan, self.own)

    @property
    def has_ended(self) -> Flags:
        return (self.reasons_at()[:, self.steps :] == Reason.ENDED).all(axis=1)

    def history(self, back: int = 0) -> History:
        """Return what could be known and believed `back` periods before the cutoff, in the data's units."""
        history = super().history(back)
        is_masked = self.reasons_at(back)[:, : self.steps - back] >= FIRST_MASKED
        return replace(history, target=np.where(is_masked, np.nan, history.target))

    def origin(self, back: int = 0) -> Origin:
        length = self.steps - back + self.layout.horizon
        factors = self.factors[:, self.backs.tolist().index(back), :length].astype(np.float32)
        return Origin(self.history(back), self.future(back), factors, self.bases, self.bounds, self.local[:length])

    def actuals(self, back: int, steps: int) -> Floats:
        """Return the values that a backtest window is scored on."""
        return np.where(np.arange(min(back, steps)) < self.layout.gap, np.nan, self.believed[:, -back:][:, :steps])

    def published_steps(self, prediction: Prediction) -> Flags:
        """Mark the steps of the horizon that get a row."""
        return self.forecast_steps(prediction) & (np.arange(self.layout.horizon) >= self.layout.gap)

    def forecast_steps(self, prediction: Prediction) -> Flags:
        """Mark the steps of the horizon that have a forecast.

        One in which a series does not trade is zero, unless its data suggests that there is just no value then.
        """
        reasons = self.reasons_at()[:, self.steps :]
        zeros, blanks = (flags.sum(axis=1, keepdims=True) for flags in (self.target == 0, self.missing))
        # A price or a reading has no value while a shop is shut, but a count is zero.
        can_be_zero = (zeros > 0) | is_whole(self.target)[:, None]
        is_absent = np.isin(reasons, (Reason.NOT_LAUNCHED, Reason.ENDED)) & (zeros <= blanks)
        is_absent |= (reasons == Reason.CLOSED) & ~can_be_zero
        return (~is_absent | self.means_zero[:, None]) & (prediction.status != Status.NOT_FORECAST)[:, None]


CleanFile = ChunkFile[CleanChunk]
