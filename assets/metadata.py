"""What the assets show in the Dagster UI."""

import base64
from typing import Any

import dagster as dg
import polars as pl

Metadata = dict[str, Any]


def schema(columns: dict[str, str], rows: int) -> Metadata:
    """Give a schema and row count under the keys that the UI shows on an asset's overview."""
    table = dg.TableSchema([dg.TableColumn(name, kind) for name, kind in columns.items()])
    return {"dagster/column_schema": table, "dagster/row_count": rows}


def describe(table: pl.LazyFrame) -> Metadata:
    """Give the schema and row count of a table, as its view shows it."""
    if "series" in table.collect_schema():
        ids = table.select(pl.col("series").struct.unnest()).collect_schema()
        columns = {**ids, **table.drop("series").collect_schema()}
    else:
        columns = dict(table.collect_schema())
    return schema(
        {name: str(kind.base_type()) for name, kind in columns.items()}, table.select(pl.len()).collect().item()
    )


def table(rows: pl.DataFrame) -> dg.MetadataValue[Any]:
    """Show rows as a Dagster table and not as Markdown, so that users' text stays text."""
    rounded = rows.with_columns(pl.col(pl.Float64).round_sig_figs(4))
    columns = [dg.TableColumn(name, "string" if kind == pl.String else str(kind)) for name, kind in rows.schema.items()]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rounded.to_dicts()], dg.TableSchema(columns))


def picture(svg: str, name: str) -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(f"![{name}](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})")
