"""Define the pinball loss once, for every array library."""

from typing import Any, TypeVar

Values = TypeVar("Values")


def pinball(error: Values, level: Values | float) -> Values:
    """Return the pinball loss of a quantile forecast at `level`, where `error` is the actual less the forecast.

    `error` may be a NumPy array, a torch tensor or a Polars expression. `level` is a float, or values of the
    same library that broadcast against `error`. An array or tensor keeps its dtype if `level` has the same one.
    """
    values: Any = error  # The three libraries share these operators, but no type.
    levels: Any = level
    # Each library has its own `where`, so masks choose the slope.
    return values * ((values >= 0) * levels + (values < 0) * (levels - 1))
