"""This module makes periods start where a predictor's `TimeAlignmentBoundary` says."""

from ...core.frequency import WEEK, parse_frequency
from .documents import Boundary


def aligned(alias: str, boundary: Boundary) -> tuple[str, list[str]]:
    """Return the frequency with the boundary's weekday or month, and name the parts that it cannot express."""
    given = boundary.model_dump(by_alias=True, exclude_defaults=True)
    frequency = parse_frequency(alias)
    key = "Month" if frequency.unit == "month" else "DayOfWeek" if frequency.step % WEEK == 0 else None
    if key in given and alias.endswith(("W", "S")):
        alias += f"-{given.pop(key)[:3].upper()}"
    return alias, [f"TimeAlignmentBoundary {name} {value}" for name, value in given.items()]
