"""The VN2 inventory competition, replayed on its own history, beside the organiser's benchmark policy.

python benchmarks/replenishment.py [EFFORT]

Recorded sales stand for demand. Both policies start from the stock that the organiser's has built up.
"""

import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from in_process import todays_run
from workbench import DATA, ROOT, Result, cached, print_table, write_project

from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.sums.stage import Sums

EXAMPLE, RAW, IDS = ROOT / "examples/vn2", DATA / "raw/vn2", ["Store", "Product"]
HISTORY = runpy.run_path(str(EXAMPLE / "prepare.py"))["history"](RAW).sort(*IDS, "week")
SERIES, WEEKS = HISTORY.select(IDS).unique(maintain_order=True), HISTORY["week"].unique().sort()
SALES, IN_STOCK = (HISTORY[name].to_numpy().reshape(len(SERIES), -1) for name in ("sales", "in_stock"))
STARTS = [len(WEEKS) - back for back in (52, 30, 8)]  # The first is a year before the competition.
ORDERS, LEAD_TIME, WARM_UP, HOLDING_COST = 6, 2, 8, 0.2


@dataclass(frozen=True)
class Shelf:
    week: int  # This week is the next to be played.
    stock: np.ndarray
    on_order: tuple[np.ndarray, ...]

    def play(self, order: np.ndarray) -> tuple["Shelf", float]:
        balance = self.stock + self.on_order[0] - SALES[:, self.week]
        cost = HOLDING_COST * balance.clip(min=0).sum() - balance.clip(max=0).sum()
        return Shelf(self.week + 1, balance.clip(min=0), (*self.on_order[1:], order)), cost


def organisers_order(shelf: Shelf) -> np.ndarray:
    """Order up to four weeks of a seasonal 13-week mean."""
    sales = np.ma.masked_array(SALES, ~IN_STOCK)[:, : shelf.week]
    days = pl.date_range(WEEKS[0], WEEKS[0] + (WEEKS[1] - WEEKS[0]) * (shelf.week + 3), "1w", eager=True)
    past, ahead = np.split(days.dt.week().to_numpy(), [shelf.week])
    factors = np.bincount(past, sales.mean(axis=0), 54) / np.bincount(past, minlength=54).clip(min=1)
    level = (sales / factors[past])[:, -13:].mean(axis=1).filled(0)
    return (level * factors[ahead].sum() - shelf.stock - sum(shelf.on_order)).clip(min=0).round()


def write_week(folder: Path, week: int, settings: Result) -> Path:
    """Write the example project with the sales before a week."""
    folder.mkdir(exist_ok=True)
    HISTORY.filter(pl.col("week") < WEEKS[week]).write_parquet(folder / "sales.parquet")
    (folder / "master.csv").write_bytes((RAW / "master.csv").read_bytes())
    return write_project(folder, **yaml.safe_load((EXAMPLE / "nightcast.yaml").read_text()) | settings)


def own_order(effort: str, folder: Path, shelf: Shelf) -> np.ndarray:
    project = write_week(folder := folder / str(shelf.week), shelf.week, {"effort": effort})
    SERIES.with_columns(on_hand=shelf.stock).write_csv(folder / "stock.csv")
    due = (SERIES.with_columns(arrives=WEEKS[shelf.week + n], quantity=q) for n, q in enumerate(shelf.on_order))
    pl.concat(due).write_csv(folder / "open_orders.csv")
    orders = run_stages(todays_run(project), Sums)[Sums].views()["orders"].collect().unnest("series")
    return SERIES.cast(str).join(orders, on=IDS, how="left", maintain_order="left")["quantity"].fill_null(0).to_numpy()


def score(start: int, policy: Callable[[Shelf], np.ndarray]) -> float:
    """The cost of the weeks that the six orders reach."""
    nothing, costs = np.zeros(len(SERIES)), []
    shelf = Shelf(start - WARM_UP, nothing, (nothing,) * LEAD_TIME)
    while shelf.week < start + ORDERS + LEAD_TIME:
        chosen = organisers_order if shelf.week < start else policy
        shelf, cost = shelf.play(chosen(shelf) if shelf.week < start + ORDERS else nothing)
        costs.append(cost)
    return sum(costs[-ORDERS:])


def replay(start: int, effort: str, folder: Path) -> Result:
    return {"organiser": score(start, organisers_order), "own": score(start, partial(own_order, effort, folder))}


if __name__ == "__main__":
    (effort,) = sys.argv[1:] or ["fast"]
    costs = {WEEKS[start]: cached(f"vn2-{effort}-{start}", partial(replay, start, effort)) for start in STARTS}
    costs["all"] = {name: sum(cost[name] for cost in costs.values()) for name in ("organiser", "own")}
    rows = [
        [week, round(cost["organiser"]), round(cost["own"]), f"{1 - cost['own'] / cost['organiser']:.1%}"]
        for week, cost in costs.items()
    ]
    print_table(["first week", "organiser's policy", "Nightcast", "saving"], rows)
