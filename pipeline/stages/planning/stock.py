"""The stock stage, which reads what is on hand and on order."""

import logging
from pathlib import Path

import polars as pl

from ...config.planning import QuantityTable
from ...core.errors import NightcastError, counted
from ...core.sql import identifier
from ...ingestion.periods import TimeColumn
from ...store.run import Run
from ..cleaning.output import CleanPanel
from ..panel.labels import label
from ..plan import Plan
from .tables import PlanningOutput, all_series, number_in, opened

ON_HAND, ON_ORDER = "on-hand.parquet", "on-order.parquet"
logger = logging.getLogger(__name__)


class Stock(PlanningOutput):
    """The folder holds each `quantity` by `chunk` and `row`, and for open orders the `period` of arrival."""

    name = "stock"

    variable: str = ""  # This target is the demand.


def read_stock(run: Run, folder: Path, plan: Plan, panel: CleanPanel) -> Stock:
    if not (settings := run.project.replenishment):
        return Stock()
    variable, digests = settings.variable or panel.layout.variables[0], []
    series = all_series(panel).filter(variable=variable)
    for name, table in ((ON_HAND, settings.stock), (ON_ORDER, settings.open_orders)):
        if table:
            rows, digest = _read(run, plan, panel, table, series)
            rows.write_parquet(folder / name)
            digests.append(digest)
    return Stock(digest=" ".join(digests), variable=variable)


def _read(
    run: Run, plan: Plan, panel: CleanPanel, table: QuantityTable, series: pl.DataFrame
) -> tuple[pl.DataFrame, str]:
    ids, labels = table.id or panel.ids, [*map(label, panel.ids)]
    with opened(run, plan, table) as (load, digest):
        delivery = load(id=ids, static=(table.quantity,))
        columns = [f"{delivery.column(n)}::VARCHAR AS {identifier(own)}" for n, own in zip(ids, labels, strict=True)]
        columns += ["position", f"{number_in(delivery, table.quantity)} AS quantity"]
        if table.time:
            columns.append(f"{delivery.column(table.time)} AS value")
        rows = delivery.database.sql(f"SELECT {', '.join(columns)} FROM raw ORDER BY position").pl()
        rows = rows.drop_nulls("quantity").with_columns(
            pl.col("quantity").clip(0), variable=pl.lit(series["variable"][0])
        )
        keys = ["variable", *labels]
        if table.time and len(rows):
            times = TimeColumn(delivery, table.time, run.project).lookup(panel.calendar, whole=False, stored=())
            rows = rows.join(times.select("value", "period"), on="value", maintain_order="left")
        elif not table.aggregate and len(again := rows.filter(~pl.struct(keys).is_first_distinct())):
            raise NightcastError(
                f"{delivery.place(again['position'][0])} repeats a series. "
                "Remove one row, or set `aggregate: sum` to add them up."
            )
        unmatched = rows.join(series, on=keys, how="anti", maintain_order="left")
        if len(unmatched):
            first = f"{delivery.place(unmatched['position'][0])} ({', '.join(map(str, unmatched[labels].row(0)))})"
            problem = f"No series has the ids of {counted(len(unmatched), 'row')}, such as {first}."
            if len(unmatched) == len(rows) and not table.time:
                raise NightcastError(f"{problem} Ids must be written as in the sources.")
            logger.warning("Warning: %s", problem)
    period = pl.col("period") if "period" in rows.columns else pl.lit(panel.cutoff)
    return rows.join(series, on=keys, maintain_order="left").select("chunk", "row", "quantity", period=period), digest
