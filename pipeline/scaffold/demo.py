"""This module generates a retail project: daily sales of a few products in a few shops."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from ..config.file import DEFAULT_NAME
from ..core.errors import NightcastError

DEMO_FOLDER = Path("nightcast-demo")
DAYS, HORIZON, NEW_PRODUCT_DAYS = 800, 14, 45
SHOPS = pl.DataFrame(
    {
        "shop": ["Harbour", "High Street", "Old Town", "Riverside", "Station", "West Park"],
        "format": ["express", "supermarket", "express", "supermarket", "express", "supermarket"],
        "footfall": [0.7, 1.6, 0.6, 1.2, 0.9, 1.4],
    }
)
PRODUCTS = pl.DataFrame(
    [
        ("coffee", "drinks", 45.0, 5.5, -0.1),
        ("lemonade", "drinks", 60.0, 1.8, 0.35),
        ("oat milk", "drinks", 30.0, 2.2, 0.0),  # This is the new product.
        ("bread", "food", 120.0, 2.6, 0.0),
        ("ice cream", "food", 35.0, 4.2, 0.5),
        ("soup", "food", 40.0, 2.9, -0.4),
        ("saffron", "food", 0.4, 9.5, 0.0),  # This is the slow seller.
    ],
    ["product", "category", "usual_units", "list_price", "summer_effect"],
    orient="row",
)
WEEKDAY_EFFECT = np.array([0.9, 0.85, 0.9, 1.0, 1.2, 1.35, 0.8])
HOLIDAYS = [(1, 1), (2, 14), (5, 1), (7, 14), (8, 15), (10, 31), (12, 24), (12, 31)]
HEADING = "# Written by `nightcast demo`, which replaces this file and its data each time."
PROJECT = f"""{HEADING}
name: demo
frequency: D
horizon: {HORIZON}
totals: [all, shop, category]
rollups: [W, MS]
sources:
  - path: sales.csv
    id: [shop, product]
    time: date
    target: units
  - path: plan.csv            # reaches {HORIZON} days past the sales
    id: [shop, product]
    time: date
    # Screening should drop the last two: one repeats the price, and one is noise.
    known: [price, promotion, holiday, rival_price, lucky_number]
  - path: shops.csv
    id: [shop]
    static: [format]
  - path: products.csv
    id: [product]
    static: [category]
"""


def write_demo(folder: Path, today: date) -> Path:
    """Write sales that end yesterday, a plan beyond them, and the project file."""
    project = folder / DEFAULT_NAME
    ours = project.exists() and project.read_bytes().startswith(HEADING.encode())
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise NightcastError(f"{folder} holds something other than the demo. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    project.write_text(PROJECT, "utf-8")
    table = _simulate(today)
    table = table.filter((pl.col("product") != "oat milk") | (pl.col("date") >= today - timedelta(NEW_PRODUCT_DAYS)))
    table.filter(pl.col("date") < today).select("shop", "product", "date", "units").write_csv(folder / "sales.csv")
    table.drop("units").write_csv(folder / "plan.csv")
    SHOPS.select("shop", "format").write_csv(folder / "shops.csv")
    PRODUCTS.select("product", "category").write_csv(folder / "products.csv")
    return project


def _simulate(today: date) -> pl.DataFrame:
    random, series = np.random.default_rng(0), SHOPS.join(PRODUCTS, how="cross", maintain_order="left_right")
    days = pl.date_range(today - timedelta(DAYS), today + timedelta(HORIZON - 1), eager=True).alias("date")
    shape = (len(series), len(days))

    def column(name: str) -> np.ndarray:
        return series[name].to_numpy()[:, None]

    def held_for(length: int) -> np.ndarray:
        """Return uniform draws that each last for `length` days."""
        return random.random(shape).repeat(length, axis=1)[:, : len(days)]

    promotion = held_for(7) < 0.12
    price = column("list_price") * (0.8 + 0.4 * held_for(21)) * np.where(promotion, 0.95, 1)
    holiday = np.array([(day.month, day.day) in HOLIDAYS for day in days])
    summer = np.cos(2 * np.pi * (days.dt.ordinal_day().to_numpy() - 200) / 365.25)
    demand = column("footfall") * column("usual_units") * WEEKDAY_EFFECT[days.dt.weekday().to_numpy() - 1]
    demand = demand * np.exp(column("summer_effect") * summer) * (price / column("list_price")) ** -1.5
    demand = demand * np.where(promotion, 1.5, 1) * np.where(holiday, 1.6, 1)
    return (
        series.select("shop", "product")
        .join(days.to_frame(), how="cross", maintain_order="left_right")
        .with_columns(
            units=random.poisson(demand * random.gamma(150, 1 / 150, shape)).ravel(),
            price=price.round(2).ravel(),
            promotion=promotion.astype(int).ravel(),
            holiday=np.tile(holiday.astype(int), len(series)),
            rival_price=(price * random.normal(1.05, 0.07, shape)).round(2).ravel(),
            lucky_number=random.integers(1, 50, shape).ravel(),
        )
    )
