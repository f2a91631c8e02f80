"""The rows of the overrides file."""

from collections.abc import Callable

import polars as pl

from ...config.project import Project
from ...core.errors import NightcastError, suggestion
from ...core.sql import identifier
from ...ingestion.dates import distinct_values, parse_times
from ...ingestion.delivery import Delivery
from ...ingestion.headers import folded
from ..cleaning.output import CleanPanel
from ..panel.labels import label
from .tables import number_in

LIMITS, NUMBERS = ("from", "to"), ("set", "scale")


def load_overrides(load: Callable[..., Delivery], panel: CleanPanel) -> Delivery:
    """Load the columns that the file has. An unknown one is refused, since its row would apply to every series."""
    delivery = load(id=LIMITS, time=None)
    known = {folded(name): name for name in (*panel.labels, "variable", *LIMITS, *NUMBERS, "reason")}
    header = {folded(name): name for file in delivery.files for name in file.header if name.strip()}
    for name in sorted(header.keys() - known.keys() - {*map(folded, delivery.source.ignore)}):
        raise NightcastError(
            f"{delivery.source.label} has the column '{header[name]}', which is no id, static column or part of an "
            f"override. {suggestion(name, known.values())} To pass over it, list it under `ignore`."
        )
    choosers = [name for name in (*panel.labels, "variable") if folded(name) in header]
    return load(id=(*choosers, "to", "reason"), time="from", static=tuple(n for n in NUMBERS if n in header))


def override_rows(delivery: Delivery, project: Project, panel: CleanPanel) -> pl.DataFrame:
    """Return each row's `position`, limits, numbers and `reason`, and a label for each column that chooses series."""
    source = delivery.source
    numbers = {name: number_in(delivery, name) if name in source.static else "NULL::DOUBLE" for name in NUMBERS}
    texts = {name: f"nullif(trim({delivery.column(name)}::VARCHAR), '')" for name in source.id}
    delivery.refuse_any("reason", f"{texts['reason']} IS NULL", "give a reason for the override.")
    if row := delivery.database.execute(
        f"SELECT position FROM raw WHERE ({numbers['set']} IS NULL) = ({numbers['scale']} IS NULL) ORDER BY 1"
    ).fetchone():
        raise NightcastError(f"{delivery.place(row[0])}: give a number under either `set` or `scale`.")
    if "scale" in source.static:
        delivery.refuse_any("scale", f"{numbers['scale']} < 0", "{} is negative. For a fifth less, give 0.8.")
    columns = {label(name): text for name, text in texts.items() if name not in ("to", "reason")}
    columns |= numbers | {"reason": texts["reason"]} | {name: delivery.column(name) for name in LIMITS}
    listed = ", ".join(f"{value} AS {identifier(name)}" for name, value in columns.items())
    rows = delivery.database.sql(f"SELECT position, {listed} FROM raw ORDER BY position").pl()
    for name in LIMITS if len(rows) else ():
        limits = _limits(delivery, name, project, panel)
        rows = rows.with_columns(pl.col(name).replace_strict(limits["value"], limits["limit"]))
    return rows


def _limits(delivery: Delivery, name: str, project: Project, panel: CleanPanel) -> pl.DataFrame:
    """Write each `value` of a column as the `limit` that `between` takes. A time of midnight stands for its day."""
    values = distinct_values(delivery, name, delivery.source.timezone or project.timezone)
    if panel.calendar.numbered:
        return values.select("value", limit="text")
    values = parse_times(delivery, name, values, panel.calendar.unit == "month")
    if shown := delivery.inferred_formats.dates.get(name):
        delivery.inferred_formats.dates["to"] = shown
    return values.select("value", limit=pl.col("clock").dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00"))
