"""What `forecast` keeps of its run, once the store is gone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import polars as pl

from ..pipeline.config.project import Project
from ..pipeline.core.errors import NightcastError, suggestion
from ..pipeline.core.prediction import quantile_name
from ..pipeline.core.zones import safe_for_polars, wall_clock
from ..pipeline.store.views import view_column
from .frames import Frame
from .views import read_view

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from ..pipeline.stages.graph import Outputs

HORIZONS_SHOWN, FEWEST_SHOWN = 6, 60  # A plot shows this much of the history.
STATUS_COLUMNS = ("status", "model", "detail", "observations", "filled")


@dataclass(frozen=True)
class ForecastResult:
    """The `forecast`, the models' `leaderboard` and the series' `statuses`, as frames of the input's library."""

    forecast: Frame
    leaderboard: Frame
    statuses: Frame
    project_text: str = field(repr=False)  # This project file has each guess, and its reason.
    _project: Project = field(repr=False)
    _history: pl.DataFrame = field(repr=False)
    _future: pl.DataFrame = field(repr=False)

    @classmethod
    def read(cls, path: Path, outputs: "Outputs", schema: pl.Schema, convert: Callable[[pl.DataFrame], Frame]) -> Self:
        """Read a run's outputs, and give their ids and time the names and types that they have in `schema`."""
        from ..pipeline.evaluation.metrics import leaderboard
        from ..pipeline.stages.blend.stage import Blending
        from ..pipeline.stages.candidate.stage import STATUS_PARTS, Candidate
        from ..pipeline.stages.panel.output import Panel

        project, candidate = outputs.run.project, outputs[Candidate]
        history, future = read_view(path, "observations"), _as_in_a_view(candidate.rows(), project)
        statuses = _as_in_a_view(candidate.scan(STATUS_PARTS), project)
        ranking = leaderboard(outputs[Blending].sums()) if outputs[Panel].windows else pl.DataFrame()
        forecast = forecast_of(outputs, schema)
        statuses, text = _as_given(statuses, STATUS_COLUMNS, project, schema), path.read_text("utf-8")
        return cls(convert(forecast), convert(ranking), convert(statuses), text, project, history, future)

    def plot(self, where: Mapping[str, object] | None = None, variable: str | None = None) -> "Figure":
        """Draw a Plotly fan chart of the largest series that matches.

        Args:
            where: The values of ids that the series must have.
            variable: The target to draw. The default is the first.
        """
        from ..pipeline.ingestion.cells import as_text
        from ..pipeline.outputs.report.figure import draw_fan

        ids, targets = self._project.ids, self._project.columns("target")
        variable, where = variable or targets[0], where or {}
        for name, choices, kind in (*((name, ids, "an id") for name in where), (variable, targets, "a target")):
            if name not in choices:
                raise NightcastError(f"'{name}' is not {kind}. {suggestion(name, choices)}")
        wanted = {name: as_text(value) for name, value in where.items()} | {view_column("variable", ids): variable}
        matching = self._future.filter(**wanted)
        if matching.is_empty():
            raise NightcastError(f"No series matches {dict(where)}.")
        mean, time = view_column("mean", ids), view_column("timestamp", ids)
        largest = matching.sort(pl.col(mean).abs()).row(-1, named=True)
        is_shown = [pl.lit(True), *(pl.col(name) == largest[name] for name in ids)]
        future = matching.filter(is_shown).sort(time)
        history = self._history.filter(is_shown).sort(time).tail(max(HORIZONS_SHOWN * len(future), FEWEST_SHOWN))
        levels = self._project.quantiles
        centre = ("median", future[quantile_name(0.5)]) if 0.5 in levels else ("mean", future[mean])
        return draw_fan(
            " ".join([*(largest[name] for name in ids), variable]),
            (wall_clock(history[time]).to_list(), history[variable].to_list()),
            wall_clock(future[time]).to_list(),
            (centre[0], centre[1].to_list()),
            {level: future[quantile_name(level)].to_list() for level in levels},
        )


def forecast_of(outputs: "Outputs", schema: pl.Schema) -> pl.DataFrame:
    """Return a run's candidate, whose ids and time have the names and types that they have in `schema`."""
    from ..pipeline.stages.candidate.stage import Candidate

    project = outputs.run.project
    columns = ("timestamp", "mean", *map(quantile_name, project.quantiles))
    return _as_given(_as_in_a_view(outputs[Candidate].rows(), project), columns, project, schema)


def _as_in_a_view(rows: pl.LazyFrame, project: Project) -> pl.DataFrame:
    ids = [pl.col("series").struct.unnest()] if project.ids else []
    rows = rows.select(*ids, pl.exclude("series").name.map(lambda column: view_column(column, project.ids)))
    zoned = pl.col(pl.Datetime(time_zone="*")).dt.convert_time_zone(project.lead.timezone or project.timezone)
    return safe_for_polars(rows.with_columns(zoned).collect())


def _as_given(rows: pl.DataFrame, columns: tuple[str, ...], project: Project, schema: pl.Schema) -> pl.DataFrame:
    ids, given_time, time = project.ids, str(project.lead.time), view_column("timestamp", project.ids)
    columns = ("variable", *columns) if len(project.columns("target")) > 1 else columns
    rows = rows[[*ids, *(view_column(column, ids) for column in columns)]]
    for name in (name for name in ids if schema.get(name, pl.String) != pl.String):
        texts = rows[name].replace("", None)
        kind = pl.Series(dtype=schema[name]).to_arrow().type
        is_category = isinstance(schema[name], pl.Categorical | pl.Enum)
        rows = rows.with_columns(
            texts.cast(schema[name]) if is_category else pl.Series(name, texts.to_arrow().cast(kind))
        )
    rows = rows.sort([name for name in (*ids, view_column("variable", ids), time) if name in rows] or pl.nth(0))
    if time not in rows or project.lead.time_parts or given_time not in schema:
        return rows
    given, own = schema[given_time], rows.schema[time]
    if isinstance(given, pl.Datetime) and isinstance(own, pl.Datetime):
        rows = rows.with_columns(pl.col(time).dt.cast_time_unit(given.time_unit))
    elif given == pl.Date:
        rows = rows.cast({time: pl.Date})
    return rows if given_time in rows else rows.rename({time: given_time})
