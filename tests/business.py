"""A small business's sales at any frequency, to which tests add what goes wrong in real deliveries."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

LEVEL, SHOPS = 100, 10
SHOP, TIME, SALES, BACK = map(pl.col, ("shop", "date", "sales", "back"))


@dataclass(frozen=True)
class Grid:
    frequency: str
    interval: str
    periods: int
    horizon: int
    long: int  # A silence of this many periods is an end.


HOURLY = Grid("h", "1h", 24 * 7 * 10, 24, 24 * 30)
DAILY = Grid("D", "1d", 200, 7, 40)
WEEKLY = Grid("W", "1w", 150, 4, 10)
MONTHLY = Grid("MS", "1mo", 60, 3, 6)


def changed(where, value):
    return pl.when(where).then(value).otherwise(SALES).alias("sales")


class Business:
    """`table` has shops `s0` to `s9` that sell about `level` a period. `back` counts the periods after each row."""

    def __init__(self, workspace, grid, until="2024-04-01", periods=None, level=LEVEL):
        self.workspace, self.grid, self.level = workspace, grid, level
        self.end, periods = datetime.fromisoformat(until), periods or grid.periods
        times = pl.DataFrame({"back": range(periods - 1, -1, -1)}).with_columns(date=self.time(BACK))
        shops = pl.DataFrame({"shop": [f"s{number}" for number in range(SHOPS)]})
        table = shops.join(times, how="cross", maintain_order="left_right")
        self.table = table.with_columns(sales=np.random.default_rng(0).poisson(level, len(table)))

    def time(self, back):
        """The start of the period that lies `back` before the last."""
        return pl.lit(self.end).dt.offset_by(pl.format("{}" + self.grid.interval[1:], -1 - back))

    def date(self, back):
        return pl.select(self.time(pl.lit(back))).item()

    def run(self, table, source=None, now=None, **settings):
        workspace, settings = (
            self.workspace,
            {"frequency": self.grid.frequency, "horizon": self.grid.horizon} | settings,
        )
        workspace.set_clock(now or f"{self.end + timedelta(minutes=30):%Y-%m-%d %H:%M}")
        workspace.configure(source, **settings)
        workspace.write(table.drop("back", strict=False))
        return workspace.stages()

    def shops_forecast(self, where="true"):
        """The forecast's mean total for a period, as a number of usual shops."""
        total = self.workspace.value(f"SELECT coalesce(sum(mean), 0) FROM latest_forecast WHERE {where}")
        periods = self.workspace.value("SELECT count(DISTINCT timestamp) FROM latest_forecast")
        return total / periods / self.level

    def mean(self, where):
        return self.workspace.value(f"SELECT avg(mean) FROM latest_forecast WHERE {where}")

    def cleaned(self, reason):
        rows = self.workspace.query(f"SELECT DISTINCT shop FROM cleaned_periods WHERE reason = '{reason}'")
        return sorted(rows["shop"])

    @property
    def warnings(self):
        return set(self.workspace.failed_checks()) - {"beats_seasonal_naive"}
