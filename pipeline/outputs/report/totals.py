"""The published totals, as a table of groups and periods for each level and each length of period."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from ...core.frequency import parse_frequency
from ...stages.cleaning.output import CleanPanel
from ...stages.sums.spans import BY_PERIOD, BY_STEP, OVER_HORIZON
from .periods import as_text, unit_name

MOST_GROUPS, MOST_CELLS = 200, 3000  # These are the limits of one table.
FIGURES = ("mean", "p10", "p90", "actual")


def total_tables(panel: CleanPanel, views: Mapping[str, pl.LazyFrame], variable: str) -> list[dict[str, Any]]:
    """Return the tables of one target. `by` is a table's length of period, or None for the whole horizon."""
    tables = []
    for view, by, rows in _by_length_of_period(panel, views):
        own = rows.filter(variable=variable)
        for level in own.select("level").unique(maintain_order=True).collect()["level"]:
            table = _table(panel, own.filter(level=level).with_columns(_group(own, level)))
            tables.append({"view": view, "by": by, "level": level} | table)
    return tables


def _by_length_of_period(
    panel: CleanPanel, views: Mapping[str, pl.LazyFrame]
) -> Iterator[tuple[str, str | None, pl.LazyFrame]]:
    """Yield each view's rows with the columns of a roll-up."""
    if BY_PERIOD in views:
        for alias in views[BY_PERIOD].select("rollup").unique(maintain_order=True).collect()["rollup"]:
            yield BY_PERIOD, unit_name(parse_frequency(alias)), views[BY_PERIOD].filter(rollup=alias)
    if OVER_HORIZON in views:
        yield OVER_HORIZON, None, views[OVER_HORIZON].with_columns(timestamp="first", complete=True, actual=0.0)
    if BY_STEP in views:
        yield BY_STEP, unit_name(panel.calendar), views[BY_STEP].with_columns(complete=True, actual=0.0)


def _group(rows: pl.LazyFrame, level: str) -> pl.Expr:
    """Name each row's group. A null is a column that is summed over, unless the level groups by it."""
    has_ids = "series" in rows.collect_schema()
    names = rows.select(pl.col("series").struct.unnest()).collect_schema().names() if has_ids else []
    parts = []
    for name in names:
        value = pl.col("series").struct.field(name)
        parts.append(pl.lit(f"{name} ") + (value.fill_null("(blank)") if name in level.split(", ") else value))
    return (
        pl.concat_str(parts or pl.lit(""), separator=", ", ignore_nulls=True).replace("", "All series").alias("group")
    )


def _table(panel: CleanPanel, rows: pl.LazyFrame) -> dict[str, Any]:
    """Keep the largest groups. A cell's `column` is its place among the periods."""
    periods = rows.select("timestamp", "complete").unique().sort("timestamp").with_row_index("column").collect()
    sizes = rows.group_by("group").agg(size=pl.col("mean").abs().sum()).collect()
    largest = sizes.sort("size", "group", descending=[True, False]).head(min(MOST_GROUPS, MOST_CELLS // len(periods)))
    cells = rows.join(largest.lazy(), on="group", how="semi").join(periods.lazy(), on="timestamp")
    each = cells.group_by("group").agg(cells=pl.struct("column", *FIGURES)).collect()
    labels = periods.select("complete", start=as_text(panel.calendar, periods["timestamp"]))
    groups = largest.select("group").join(each, on="group", maintain_order="left")
    return {"periods": labels.to_dicts(), "groups": groups.to_dicts(), "group_count": len(sizes)}
