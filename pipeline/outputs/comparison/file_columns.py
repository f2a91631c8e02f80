"""Telling from their names what the columns of someone else's forecast file hold."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...config.project import Project
from ...core.errors import NightcastError, suggestion
from ...core.prediction import quantile_name
from ...ingestion.headers import folded, position
from ...ingestion.layout import PERIODS, TableLayout, mentions, words

MADE = {"made", "created", "issued", "generated", "published", "run", "snapshot", "vintage", "asof"}
CUTOFFS = {"cutoff", "origin"}
TIMES = {*PERIODS, "timestamp", "datetime", "ds"} - {"step", "year"}
LONE_IDS = ("unique_id", "item_id", "id", "series")
FORECASTS = {"forecast", "forecasts", "fcst", "fc", "prediction", "predicted", "pred", "yhat", "plan", "budget"}
NOT_POINTS = {"actual", "actuals", "y", "lower", "upper", "low", "high", "error", "date"}


@dataclass(frozen=True)
class FileColumns:
    """The file's name for each thing that it holds. In a wide file, the headers are the times."""

    ids: dict[str, str]
    time: tuple[str, ...]  # The time column comes first, then those that complete it. A wide file has none.
    variable: str | None
    as_of: str | None
    cutoff: str | None
    point: str | None
    quantiles: dict[float, str]


def quantile_level(name: str) -> float | None:
    """Return the level in a name such as `p10`, `P2_5`, `q0.1`, `0.1`, `10%` or `ETS-lo-80`."""
    if match := re.fullmatch(r"(?:.*[-_ ])?(lo|hi)[-_ ]?(\d\d?)", name := folded(name)):
        level = 0.5 + int(match[2]) / (200 if match[1] == "hi" else -200)
    elif match := re.fullmatch(r"(?:q|quantile[_ ]?)?(0[.,]\d+)", name):
        level = float(match[1].replace(",", "."))
    elif match := re.fullmatch(r"(?:.*[-_ ])?p(\d\d?(?:[._]\d+)?)|q(\d\d)|(\d\d?(?:\.\d+)?) ?%", name):
        level = float((match[1] or match[2] or match[3]).replace("_", ".")) / 100
    else:
        return 0.5 if name == "median" else None
    return round(level, 8) or None


def find_columns(project: Project, layout: TableLayout, given: Mapping[str, str], file: str) -> FileColumns:
    """Give each column its role. `given` holds those that the user has named, by their roles."""
    time_name, header = str(project.lead.time), [name for name in layout.names if name]
    roles = [*project.ids, time_name, "variable", "as_of", "cutoff", "forecast"]
    for role in given:
        if role not in roles and not quantile_level(role):
            raise NightcastError(f"A forecast file has no role '{role}'. {suggestion(role, [*roles, 'p10', 'p90'])}")
    named = {role: header[position(name, header, file)] for role, name in given.items()}
    free = [name for name in header if name not in named.values() and name not in layout.periods]

    def take(role: str, *tests: Callable[[str], object]) -> str | None:
        """Return the column for a role: the user's, the one so called, or the first to pass a test."""
        tests = (lambda name: folded(name) == folded(role), *tests)
        if role not in named and (found := next((name for test in tests for name in free if test(name)), None)):
            free.remove(found)
            return found
        return named.get(role)

    def need(role: str, found: str | None) -> str:
        if not found:
            raise NightcastError(
                f"Cannot tell which column of {file} is '{role}'. Name it with --column {role}=NAME. "
                f"The file has: {', '.join(header[:40])}."
            )
        return found

    lone_ids = LONE_IDS if len(project.ids) == 1 else ()
    ids = {name: need(name, take(name, lambda column: folded(column) in lone_ids)) for name in project.ids}
    as_of = take("as_of", lambda name: mentions(name, MADE) or words(name)[:2] == ["as", "of"])
    cutoff = take("cutoff", lambda name: mentions(name, CUTOFFS))
    time: tuple[str, ...] = ()
    if not layout.periods:
        tests = (
            lambda name: name in layout.time[:1] and not _is_forecast_date(name),
            lambda name: mentions(name, TIMES) and not _is_forecast_date(name),
            _is_forecast_date,
        )
        first = need(time_name, take(time_name, *tests))
        time = layout.time if first in layout.time[:1] else (first,)
    # A lone "forecast date" is the date that is forecast. Beside another, it is when the forecast was made.
    as_of = as_of or take("as_of", _is_forecast_date)
    cutoff, variable = None if as_of else cutoff, take("variable")
    if len(project.columns("target")) > 1:
        need("variable", variable)
    if layout.periods:  # Its cells hold the forecast, and any other column is a label or a total.
        return FileColumns(ids, time, variable, as_of, cutoff, point=None, quantiles={})
    levels = {name: quantile_level(name) for name in free}
    levels |= {name: quantile_level(role) for role, name in named.items()}
    quantiles = {level: name for name, level in levels.items() if level}
    rest = [name for name in free if name not in time and not levels[name]]
    point = named.get("forecast") or _point_column(project, rest, has_median=0.5 in quantiles)
    if 0.5 not in quantiles:
        need("forecast", point)
    return FileColumns(ids, time, variable, as_of, cutoff, point, quantiles)


def _point_column(project: Project, names: list[str], has_median: bool) -> str | None:
    """Choose only where one column stands out, since a column named as the target may well hold the actuals."""
    targets = {*map(folded, project.columns("target"))}
    names = [name for name in names if folded(name) in targets or not mentions(name, NOT_POINTS)]
    means = [name for name in names if folded(name) == "mean"]
    forecasts = [name for name in names if mentions(name, FORECASTS)]
    candidates = means or forecasts or ([] if has_median else names)
    return candidates[0] if len(candidates) == 1 else None


def _is_forecast_date(name: str) -> bool:
    return mentions(name, FORECASTS) and mentions(name, {"date", "time"})


def describe(columns: FileColumns) -> str:
    """List the guesses, so that the reader can spot a wrong one."""
    roles = {"time": " and ".join(columns.time), "as_of": columns.as_of, "cutoff": columns.cutoff}
    roles |= {"forecast": columns.point} | {quantile_name(level): name for level, name in columns.quantiles.items()}
    return ", ".join(f"{role} from '{name}'" for role, name in roles.items() if name)
