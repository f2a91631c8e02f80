"""Decide where the backtest windows lie."""

import math

from pydantic import BaseModel

HELD_OUT_SHARE = 0.25  # At most this share of a typical series is kept from training.
SHORTEST_HISTORY = 8


class Window(BaseModel, frozen=True):
    back: int  # The window's cutoff lies this many periods before the run's.
    steps: int  # This many of them are scored.


def plan_windows(length: int, horizon: int, rows: int, wanted: int | None = None) -> tuple[Window, ...]:
    """Return the windows, earliest first. They overlap, become fewer or shorten to leave enough to train on."""
    room = int(length * HELD_OUT_SHARE) if length >= SHORTEST_HISTORY else 0
    if wanted is None:  # Few series need more windows to give as many backtest predictions.
        wanted = min(max(round(60 / math.sqrt(rows)), 2), 40)
    if not room or not wanted:
        return ()
    if room <= horizon:
        return (Window(back=room, steps=room),)
    count = min(wanted, 1 + (room - horizon) // math.ceil(horizon / 2))
    stride = min(horizon, (room - horizon) // max(count - 1, 1))
    return tuple(Window(back=horizon + stride * index, steps=horizon) for index in reversed(range(count)))
