"""Find flags whose effect dwarfs the noise, such as a closure or a deep promotion.

Windows are standardised by their own context, in which such a rare event would lie far off the scale.
So it is divided out of the history before a model sees it, and multiplied back into the forecast.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from ...core.history import Flags, Floats, mean_of_present

MOST_EVENTS = 3
FEWEST_PAIRS = 4
SMALLEST_EFFECT = 3.0  # It is a multiple of the change between two ordinary periods.
MOST_LEFT = 0.5  # One factor for all series may leave at most this share of the effect.
PRIOR_PAIRS = 1.0  # That factor counts for this many of a series' own events.
CLOSED = 0.1  # Below this factor, a period says nothing about the usual level.


class Event(BaseModel, frozen=True):
    column: int  # It is a position among the known features.
    on: bool  # This value marks the event: a shop's closure is `open` being false.
    lag: int
    factor: float  # It is pooled over all series.

    def marks(self, features: Floats) -> Floats:
        return features[..., self.column] if self.on else 1 - features[..., self.column]


@dataclass(frozen=True)
class _Pairs:
    """A pair is two values `lag` apart, of which one had the event.

    They are held as shares of their series' size, with NaN where there is no pair.
    """

    during: Floats
    beside: Floats
    noise: float

    @classmethod
    def of(cls, target: Floats, marks: Floats, lag: int) -> "_Pairs":
        size = mean_of_present(target)[:, None].astype(np.float32)
        values, marks = target / np.where(size > 0, size, np.nan), marks[:, : target.shape[1]]
        later, earlier, change = values[:, lag:], values[:, :-lag], marks[:, lag:] - marks[:, :-lag]
        paired = (np.abs(change) == 1) & ~np.isnan(later + earlier)
        during, beside = (
            np.where(paired, np.where(change > 0, *two), np.nan) for two in ((later, earlier), (earlier, later))
        )
        ordinary = marks[:, lag:] + marks[:, :-lag] == 0
        return cls(during, beside, float(mean_of_present(np.abs(later - earlier)[ordinary], axis=None)))


def find_events(target: Floats, features: Floats, flags: Mapping[int, bool], lag: int) -> tuple[Event, ...]:
    """Find the flags that are events. The one that explains most comes first; the next is judged on what is left."""
    events: list[Event] = []
    target = _unsigned(target)
    while len(events) < MOST_EVENTS:
        gains = {}
        for column in sorted(set(flags) - {event.column for event in events}):
            event = Event(column=column, on=flags[column], lag=lag, factor=1)
            pairs = _Pairs.of(target, event.marks(features), lag)
            during, beside = (values[~np.isnan(values)] for values in (pairs.during, pairs.beside))
            if len(during) >= FEWEST_PAIRS and beside.sum() > 0:
                factor = during.sum() / beside.sum()
                effect, left = np.abs(during - beside).mean(), np.abs(during - factor * beside).mean()
                if effect > SMALLEST_EFFECT * pairs.noise and left < MOST_LEFT * effect:
                    gains[event.model_copy(update={"factor": float(factor)})] = (effect - left) * len(during)
        if not gains:
            break
        events.append(max(gains, key=gains.__getitem__))
        target = without_events(target, event_factors(events[-1:], target, features))
    return tuple(events)


def event_factors(events: Sequence[Event], target: Floats, features: Floats) -> Floats:
    """Return the events' joint factor for each row and each step of `features`.

    A series has its own factors, shrunk towards those of all series.
    """
    factors, unsigned = np.ones(features.shape[:2], np.float32), _unsigned(target)
    for event in events:
        marks, steps = event.marks(features), target.shape[1]
        marks = np.concatenate([marks[:, :steps].round(), marks[:, steps:]], axis=1)  # A gap was filled with the mean.
        pairs = _Pairs.of(without_events(unsigned, factors), marks, event.lag)
        own = (np.nansum(pairs.during, 1) + PRIOR_PAIRS * event.factor) / (np.nansum(pairs.beside, 1) + PRIOR_PAIRS)
        # What has only ever been seen during the event is that series' ordinary level.
        own[(np.nansum(unsigned, axis=1) > 0) & (np.nansum(unsigned * (1 - marks[:, :steps]), axis=1) == 0)] = 1
        factors *= 1 + marks * (own[:, None] - 1)
    return np.where(_is_signed(target), 1, factors)


def without_events(target: Floats, factors: Floats) -> Floats:
    factors = factors[:, : target.shape[1]]
    return target / np.where(factors < CLOSED, np.nan, factors)


def _unsigned(target: Floats) -> Floats:
    return np.where(_is_signed(target), np.nan, target)


def _is_signed(target: Floats) -> Flags:
    """Tell which series spend much of their time below zero, where a factor means nothing."""
    return (mean_of_present(target) < 0.9 * mean_of_present(np.abs(target)))[:, None]
