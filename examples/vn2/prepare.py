"""Write this project's four files from those of the VN2 Inventory Planning Challenge.

python prepare.py FOLDER
"""

import sys
from datetime import timedelta
from pathlib import Path

import polars as pl

IDS = ["Store", "Product"]


def history(folder: Path) -> pl.DataFrame:
    """Return a row for each series and week, with its `sales` and whether it was `in_stock`."""
    sales, in_stock = (
        pl.read_csv(folder / f"{name}.csv").unpivot(index=IDS, variable_name="week", value_name=name)
        for name in ("sales", "in_stock")
    )
    return sales.join(in_stock, on=[*IDS, "week"]).with_columns(pl.col("week").str.to_date())


if __name__ == "__main__":
    raw, here = Path(sys.argv[1]), Path(__file__).parent
    sales, stock = history(raw), pl.read_csv(raw / "stock.csv")
    sales.write_parquet(here / "sales.parquet")
    pl.read_csv(raw / "master.csv").write_csv(here / "master.csv")
    stock.select(*IDS, on_hand="End Inventory").write_csv(here / "stock.csv")
    due = (
        stock.select(*IDS, arrives=sales["week"].max() + timedelta(weeks=week), quantity=f"In Transit W+{week}")
        for week in (1, 2)
    )
    pl.concat(due).write_csv(here / "open_orders.csv")
