"""Describe what a model needs to know about the data in order to be built."""

from typing import Self

from pydantic import BaseModel

from ...core.history import History
from .encoder import Encoder
from .events import Event, find_events

LONGEST_EVENT_LAG = 31  # A yearly event would never differ from the year before.


class Shape(BaseModel, frozen=True):
    encoder: Encoder
    events: tuple[Event, ...]
    horizon: int
    context: int
    seasons: tuple[int, ...]  # It has only those that the training data is long enough to show.
    cycles: tuple[float, ...]
    length: int
    window_only: bool  # Nothing is read from outside the context, not even the known future.
    variables: int
    trained_steps: int = 0

    @classmethod
    def of(cls, history: History, context: int, window_only: bool) -> Self:
        layout, length = history.layout, history.target.shape[1]
        encoder, events = Encoder.fit(history), tuple[Event, ...]()
        if encoder.flags and not window_only:
            lag = layout.season if layout.season <= min(LONGEST_EVENT_LAG, length / 3) else 1
            events = find_events(
                history.target, encoder.known_features(history, history.known[:, :0]), encoder.flags, lag
            )
        longest_lag = min(length - 1, context) if window_only else length - 1
        return cls(
            encoder=encoder,
            events=events,
            horizon=layout.horizon,
            context=context,
            seasons=tuple(season for season in layout.seasons if season <= longest_lag),
            cycles=layout.cycles,
            length=length,
            window_only=window_only,
            variables=len(layout.variables),
        )

    @property
    def reach(self) -> int:
        """Return how many steps back a model may look."""
        return self.context if self.window_only else self.length

    @property
    def summary(self) -> int:
        return 7 + 2 * len(self.seasons)

    @property
    def known(self) -> int:
        return sum(coding.width for coding in self.encoder.known)

    @property
    def past(self) -> int:
        return sum(coding.width for coding in self.encoder.past)

    @property
    def calendar(self) -> int:
        return 2 * sum(self.encoder.harmonics)
