"""Changes to known covariates, from flags or from a table, in one form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from nightcast.pipeline.drafting.hints import Hints
from nightcast.pipeline.drafting.survey import survey
from nightcast.pipeline.errors import NightcastError, suggestion
from nightcast.pipeline.history import Covariate
from nightcast.pipeline.ingestion.cells import as_text
from nightcast.pipeline.ingestion.delivery import Delivery
from nightcast.pipeline.ingestion.headers import folded
from nightcast.pipeline.ingestion.rows import stage_rows
from nightcast.pipeline.panel.labels import label
from nightcast.pipeline.panel.stage import PANEL
from nightcast.pipeline.panel.visible import category_of
from nightcast.pipeline.project.source import Source
from nightcast.pipeline.run import Run
from nightcast.pipeline.sql import connect, identifier
from nightcast.pipeline.store.snapshots import Spelling, id_column, read_snapshot

Where = Mapping[str, object]
TRUTHS = {"true": "1", "false": "0", "on": "1", "off": "0"}


@dataclass(frozen=True)
class Edit:
    covariate: str | None  # None only selects series
    rows: pl.DataFrame  # some labels, `step` and `value`
    scales: bool = False


def selection(run: Run, where: Where, start: object = None, end: object = None) -> pl.DataFrame:
    """Each combination of the chosen labels, with each chosen `step`."""
    layout, calendar = PANEL.output(run).summary.layout, run.plan.calendar
    steps = np.arange(layout.gap, layout.horizon)
    labels = calendar.labels(run.plan.cutoff + 1 + steps)
    times = labels.to_numpy() if calendar.numbered else labels.dt.replace_time_zone(None).to_numpy()
    for limit, within in ((start, np.greater_equal), (end, np.less_equal)):
        if limit is not None:
            moment = _moment(str(limit), calendar.numbered)
            steps, times = (values[within(times.astype(moment.dtype), moment)] for values in (steps, times))
    if not len(steps):
        raise NightcastError(f"These dates lie outside the forecast, which runs {_span(run)}.")
    rows = pl.DataFrame({"step": steps})
    for name, values in where.items():
        run.project.check_label(name)
        texts = [as_text(value) for value in (values if isinstance(values, list | tuple | set) else [values])]
        rows = rows.join(pl.DataFrame({label(name): list(dict.fromkeys(texts))}), how="cross")
    return rows


def _moment(text: str, numbered: bool) -> np.generic:
    """In the unit that it is written in, so that a date takes in all its hours."""
    try:
        return np.int64(text) if numbered else np.datetime64(text)
    except ValueError:
        raise NightcastError(f"'{text}' is not a {'period number' if numbered else 'date, as YYYY-MM-DD'}.") from None


def _span(run: Run) -> str:
    layout, name = PANEL.output(run).summary.layout, run.plan.calendar.name
    return f"from {name(run.plan.cutoff + 1 + layout.gap)} to {name(run.plan.cutoff + layout.horizon)}"


def edit(run: Run, name: str, rows: pl.DataFrame, scales: bool = False) -> Edit:
    """The `value` of the rows is text, and becomes a number or a category's code."""
    covariate, texts = _known(run, name), rows["value"]
    if covariate.categories and scales:
        raise NightcastError(f"'{covariate.name}' is a category, so it cannot be scaled.")
    if covariate.categories:
        values = texts.replace_strict({text: float(i) for i, text in enumerate(covariate.categories)}, default=None)
    else:
        values = texts.str.to_lowercase().replace(TRUTHS).cast(pl.Float32, strict=False)
    for text in texts.filter(~values.is_finite().fill_null(False))[:1]:
        advice = suggestion(text, covariate.categories) if covariate.categories else "It takes a number."
        raise NightcastError(f"'{covariate.name}' cannot be '{text}'. {advice}")
    return Edit(covariate.name, rows.with_columns(value=values), scales)


def _known(run: Run, name: str) -> Covariate:
    known = PANEL.output(run).summary.layout.known
    for covariate in (covariate for covariate in known if folded(covariate.name) == folded(name)):
        return covariate
    advice = suggestion(name, [covariate.name for covariate in known]) if known else "The project has none."
    raise NightcastError(f"'{name}' is not a known covariate, and only those can be changed. {advice}")


def read_edits(run: Run, path: Path, chosen: pl.DataFrame) -> list[Edit]:
    """A table of ids, a time and new values, read as a source is. Without ids or a time, a row holds for all chosen."""
    project, time = run.project, str(run.project.lead.time)
    with run.store.scratch() as scratch, connect(scratch, project) as database:
        table, *_ = survey([str(path)], Hints(), run.store.root, scratch)
        names = {folded(name): name for name in table.layout.names if name}
        ids = [name for name in project.ids if names.pop(folded(name), None)]
        given_time = names.pop(folded(time), None) or names.pop(folded(next(iter(table.layout.time), "")), None)
        covariates: Sequence[Covariate] = [_known(run, name) for name in names.values()]
        if not covariates or not (ids or given_time):
            raise NightcastError(f"{path} needs a known covariate's column, and an id or '{time}'.")
        roles = {"id": ids, "time": given_time, "known" if given_time else "static": [c.name for c in covariates]}
        source = Source.model_validate(
            {"path": str(path), **table.reading, **roles, **project.lead.model_dump(include={"timezone", "time_label"})}
        )
        delivery = Delivery(database, source, table.files, _spelling(run, given_time), scratch)
        stage_rows(delivery, project, run.plan.calendar, whole=False, stored=())
        keys = [f"{id_column(name)} AS {identifier(label(name))}" for name in ids]
        keys += [f"period - {run.plan.cutoff + 1} AS step"] * bool(given_time)
        tables = {
            c.name: database.sql(f"SELECT {', '.join(keys)}, {category_of(c.name)} AS value FROM delivered").pl()
            for c in covariates
        }
    edits = []
    for name, rows in tables.items():
        shared = [column for column in chosen.columns if column in rows.columns]
        rows = rows.drop_nulls("value")
        edits.append(edit(run, name, rows.join(chosen, on=shared) if shared else rows.join(chosen, how="cross")))
    if not any(len(each.rows) for each in edits):
        raise NightcastError(f"{path} changes nothing in the chosen part of the forecast, which runs {_span(run)}.")
    return edits


def _spelling(run: Run, time: str | None) -> Spelling:
    """A few dates may not show whether the day comes first. The project's own files do."""
    lead = run.project.lead
    spelling = read_snapshot(run.store, run.plan.snapshot).tables[lead.label].spelling
    usual = spelling.dates.get(str(lead.time))
    return Spelling(decimal=spelling.decimal, dates={time: usual} if time and usual else {})
