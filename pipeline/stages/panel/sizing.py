"""How large a panel may be, and how it is cut into chunks."""

import math

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.errors import NightcastError
from ...core.history import Layout
from .query import PointInTimeQuery

MAX_SERIES = 10_000_000
MAX_VALUES_OF_A_SERIES = 50_000_000
SPARSEST_LARGE_GRID = (200_000_000, 0.01)  # Past this many cells, this share must hold an observation.
CHUNK_VALUES = 20_000_000
MOST_SERIES_IN_A_CHUNK = 10_000
TARGET_VALUES = 4  # This many are held for each step of the history while a model reads it.
FORECAST_VALUES = 40  # This many are held for each step of the horizon while a chunk is forecast.
POINTS_WORTH_A_CORE = 30_000  # These are points to forecast, in the backtest and after it.
MOST_CORES_SOUGHT = 8


def refuse_oversize(project: Project, query: PointInTimeQuery, calendar: Calendar, cutoff: int) -> None:
    steps, (cells, least_share) = cutoff + 1 - query.first_period, SPARSEST_LARGE_GRID
    span = f"from {calendar.name(query.first_period)} to {calendar.name(cutoff)}"
    if query.series > MAX_SERIES:
        raise NightcastError(f"The data has {query.series:,} series, and the limit is {MAX_SERIES:,}. Check `id`.")
    if query.series * steps > max(cells, query.observations / least_share):
        raise NightcastError(
            f"{query.series:,} series {span} would be over {1 - least_share:.0%} gaps. "
            "Look for a stray date at either end."
        )
    columns = 1 + len(project.columns("known") + project.columns("past"))
    if (values := steps * columns * len(project.columns("target"))) > MAX_VALUES_OF_A_SERIES:
        raise NightcastError(
            f"One series {span} would hold {values:,} values with its covariates, and the limit is "
            f"{MAX_VALUES_OF_A_SERIES:,}. Use fewer covariates, a shorter history or a coarser `frequency`."
        )


def history_values(layout: Layout, steps: int) -> int:
    """Count the values that one series takes in a model's tensors."""
    return len(layout.variables) * (steps + layout.horizon) * (TARGET_VALUES + len(layout.known + layout.past))


def chunk_size(layout: Layout, series: int, steps: int, windows: int) -> int:
    """Choose the series in a chunk from the data alone, so that a forecast is the same on any number of cores."""
    points = len(layout.variables) * layout.horizon
    values = history_values(layout, steps) + points * FORECAST_VALUES
    pairs = min(round(series * points * (windows + 1) / (2 * POINTS_WORTH_A_CORE)), MOST_CORES_SOUGHT // 2)
    return max(min(CHUNK_VALUES // values, MOST_SERIES_IN_A_CHUNK, math.ceil(series / (2 * pairs or 1))), 1)
