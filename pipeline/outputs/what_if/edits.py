"""Changes to known covariates, from flags or from a table, in one form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ...config.consistency import refuse_unknown_label
from ...config.source import Source
from ...core.booleans import FLAG_WORDS
from ...core.date_limits import between
from ...core.errors import NightcastError, suggestion
from ...core.history import Covariate
from ...core.sql import connect, identifier
from ...ingestion.cells import as_text
from ...ingestion.delivery import Delivery
from ...ingestion.headers import folded
from ...ingestion.rows import stage_rows
from ...ingestion.survey import survey
from ...ingestion.usual_formats import usual_formats
from ...stages.panel.labels import label
from ...stages.panel.query import category_of
from ...stages.publish.publication import PublishedRun
from ...store.columns import id_column

Where = Mapping[str, object]


@dataclass(frozen=True)
class Edit:
    covariate: str | None  # With None, the edit only selects series.
    rows: pl.DataFrame  # They have some labels, a `step` and a `value`.
    scales: bool = False


def selection(published: PublishedRun, where: Where, start: object = None, end: object = None) -> pl.DataFrame:
    """List each combination of the chosen labels, with each chosen `step`."""
    layout, calendar = published.panel.layout, published.panel.calendar
    steps = np.arange(layout.gap, layout.horizon)
    steps = steps[between(calendar, published.panel.cutoff + 1 + steps, start, end)]
    if not len(steps):
        raise NightcastError(f"These dates lie outside the forecast, which runs {_span(published)}.")
    rows = pl.DataFrame({"step": steps})
    for name, values in where.items():
        refuse_unknown_label(name, published.panel.labels)
        listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        texts = pl.Series(label(name), [as_text(value) for value in listed], pl.String)
        rows = rows.join(texts.unique(maintain_order=True).to_frame(), how="cross")
    return rows


def _span(published: PublishedRun) -> str:
    layout, name = published.panel.layout, published.panel.calendar.name
    return f"from {name(published.panel.cutoff + 1 + layout.gap)} to {name(published.panel.cutoff + layout.horizon)}"


def edit(published: PublishedRun, name: str, rows: pl.DataFrame, scales: bool = False) -> Edit:
    """Make an edit from rows whose `value` is text, which becomes a number or a category's code."""
    covariate, texts = _known(published, name), rows["value"]
    if covariate.categories and scales:
        raise NightcastError(f"'{covariate.name}' is a category, so it cannot be scaled.")
    if covariate.categories:
        values = texts.replace_strict({text: float(i) for i, text in enumerate(covariate.categories)}, default=None)
    else:
        values = texts.str.to_lowercase().replace(FLAG_WORDS).cast(pl.Float32, strict=False)
    if len(unread := texts.filter(~values.is_finite().fill_null(False))):
        text = unread[0]
        advice = suggestion(text, covariate.categories) if covariate.categories else "It takes a number."
        raise NightcastError(f"'{covariate.name}' cannot be '{text}'. {advice}")
    return Edit(covariate.name, rows.with_columns(value=values), scales)


def _known(published: PublishedRun, name: str) -> Covariate:
    known = published.panel.layout.known
    if covariate := next((covariate for covariate in known if folded(covariate.name) == folded(name)), None):
        return covariate
    advice = suggestion(name, [covariate.name for covariate in known]) if known else "The project has none."
    raise NightcastError(f"'{name}' is not a known covariate, and only those can be changed. {advice}")


def frame_edits(published: PublishedRun, frame: pl.DataFrame, chosen: pl.DataFrame) -> list[Edit]:
    with TemporaryDirectory() as folder:  # The store's scratch would not do, since no source is read from the store.
        frame.write_parquet(path := Path(folder, "changes.parquet"))
        try:
            return read_edits(published, path, chosen)
        except NightcastError as error:
            raise NightcastError(str(error).replace(str(path), "The frame")) from None


def read_edits(published: PublishedRun, path: Path, chosen: pl.DataFrame) -> list[Edit]:
    """Read a table of ids, a time and new values as a source. Without ids or a time, a row holds for all chosen."""
    project, time = published.run.project, str(published.run.project.lead.time)
    with published.run.store.scratch() as scratch, connect(scratch, project.budget) as database:
        if not (tables := survey([str(path)], published.run.store.root, scratch)):
            raise NightcastError(f"{path} has no rows.")
        table = tables[0]
        names = {folded(name): name for name in table.layout.names if name}
        ids = [name for name in published.panel.ids if names.pop(folded(name), None)]
        given_time = names.pop(folded(time), None) or names.pop(folded(next(iter(table.layout.time), "")), None)
        covariates: Sequence[Covariate] = [_known(published, name) for name in names.values()]
        if not covariates or not (ids or given_time):
            raise NightcastError(f"{path} needs a known covariate's column, and an id or '{time}'.")
        roles = {"id": ids, "time": given_time, "known" if given_time else "static": [c.name for c in covariates]}
        source = Source.model_validate(
            {"path": str(path), **table.reading, **roles, **project.lead.model_dump(include={"timezone", "time_label"})}
        )
        formats = usual_formats(published.plan.point.snapshot, given_time)
        delivery = Delivery(database, source, table.files, formats, scratch)
        stage_rows(delivery, project, published.panel.calendar, whole=False, stored=())
        keys = [f"{id_column(name)} AS {identifier(label(name))}" for name in ids]
        if given_time:
            keys.append(f"period - {published.panel.cutoff + 1} AS step")
        changes = {
            c.name: database.sql(f"SELECT {', '.join(keys)}, {category_of(c.name)} AS value FROM delivered").pl()
            for c in covariates
        }
    edits = []
    for name, rows in changes.items():
        shared = [column for column in chosen.columns if column in rows.columns]
        rows = rows.drop_nulls("value")
        edits.append(edit(published, name, rows.join(chosen, on=shared) if shared else rows.join(chosen, how="cross")))
    if not any(len(each.rows) for each in edits):
        raise NightcastError(
            f"{path} changes nothing in the chosen part of the forecast, which runs {_span(published)}."
        )
    return edits
