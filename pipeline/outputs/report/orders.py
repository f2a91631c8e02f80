"""The published orders: their sum, and the largest of them."""

from typing import Any

import polars as pl

from ...stages.cleaning.output import CleanPanel
from .periods import as_text
from .series import title

MOST_ORDERS = 200


def order_list(panel: CleanPanel, orders: pl.LazyFrame, variable: str) -> dict[str, Any] | None:
    """Return nothing for a target that is not the demand."""
    rows = orders.filter(variable=variable).with_columns(title(panel)).drop(panel.key_columns).collect()
    if rows.is_empty():
        return None
    largest = rows.sort("quantity", "title", descending=[True, False], nulls_last=True).head(MOST_ORDERS)
    return {
        "series": len(rows),
        "placed": (rows["quantity"] > 0).sum(),
        "quantity": rows["quantity"].sum(),
        "notes": rows.drop_nulls("note").group_by("note").len("series").sort("note").to_dicts(),
        "rows": largest.with_columns(as_text(panel.calendar, largest["arrives"])).to_dicts(),
    }
