"""One long table of `shop`, `date` and `sales`, saved in each form that a source can have.

Each function writes under `folder` and returns the source's settings.
"""

import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import xlsxwriter

SHOPS = ["007", "7", "Köln", "o'brien", 'the "old" one', "a;b, c", "=1+1", "<b>", "North East"]


def random_table(seed):
    """Ragged, with dates that show whether the day comes first, and numbers that show their decimal mark."""
    random = np.random.default_rng(seed)
    start = datetime(2023, 1, 1) + timedelta(int(random.integers(0, 700)))
    shops = sorted(random.choice(SHOPS, random.integers(2, 5), replace=False).tolist())
    rows = [
        (shop, start + timedelta(day), round(float(random.normal(0, 10.0 ** random.integers(0, 7))), 2))
        for shop in shops
        for day in range(20)
        if shop == shops[0] or day == 0 or random.random() < 0.8
    ]
    return pl.DataFrame(rows, ["shop", "date", "sales"], orient="row")


def _text(table, folder, separator=",", dates="%Y-%m-%d", number=str, top="", foot="", end="\n", encoding="utf-8"):
    formatted = table.with_columns(pl.col("date").dt.to_string(dates), sales=pl.Series([*map(number, table["sales"])]))
    text = top + formatted.write_csv(separator=separator) + foot
    (folder / "sales.csv").write_bytes(text.replace("\n", end).encode(encoding))
    return {"path": "sales.csv"}


def clean(table, folder):
    return _text(table, folder)


def continental(table, folder):
    swap = str.maketrans(",.", ".,")
    return _text(table, folder, ";", "%d.%m.%Y", lambda n: f"{n:,.2f}".translate(swap), "\ufeff", ";;\n\n", "\r\n")


def american(table, folder):
    return _text(
        table, folder, ",", "%m/%d/%Y", "{:,.2f}".format, "Sales by shop\nAll figures in dollars\n\n", end="\r"
    )


def tabs_in_utf16(table, folder):
    return _text(table, folder, "\t", "%d %b %Y", encoding="utf-16") | {"encoding": "utf-16"}


def offsets(table, folder):
    return _text(table, folder, "|", "%Y-%m-%dT00:00:00+02:00")


def with_a_total(table, folder):
    return _text(table, folder, foot="Total,,12\nSource: the tills\n") | {"footer": True}


def marked_missing(table, folder):
    return _text(table, folder) | {"missing": ["-99999"]}


def no_header(table, folder):
    table.write_csv(folder / "sales.csv", include_header=False)
    return {"path": "sales.csv", "names": table.columns}


def date_and_time(table, folder):
    table.with_columns(pl.col("date").dt.date(), clock=pl.lit("00.00.00")).write_csv(folder / "sales.csv")
    return {"path": "sales.csv", "time_parts": "clock"}


def year_month_and_day(table, folder):
    parts = {"date": pl.col("date").dt.year(), "m": pl.col("date").dt.month(), "d": pl.col("date").dt.day()}
    table.with_columns(**parts).write_csv(folder / "sales.csv")
    return {"path": "sales.csv", "time_parts": ["m", "d"]}


def transactions(table, folder):
    halves = table.with_columns(pl.col("sales") / 2)
    pl.concat([halves, halves.with_columns(pl.col("date") + timedelta(hours=13))]).write_csv(folder / "sales.csv")
    return {"path": "sales.csv", "aggregate": "sum"}


def column_for_each_series(table, folder):
    table.pivot("shop", index="date").write_csv(folder / "sales.csv")
    return {"path": "sales.csv", "wide": "shop"}


def column_for_each_period(table, folder):
    wide = table.with_columns(pl.col("date").dt.date()).pivot("date", index="shop")
    wide.with_columns(note=pl.lit("checked")).write_parquet(folder / "sales.parquet")
    return {"path": "sales.parquet", "wide": "date", "ignore": "note"}


def file_for_each_series(table, folder):
    (folder / "shops").mkdir()
    for (shop,), rows in table.group_by("shop"):
        rows.drop("shop").write_csv(folder / "shops" / f"{shop}.csv")
    return {"path": "shops", "file_id": "shop"}


def parquet_partitions(table, folder):
    table.to_pandas().to_parquet(folder / "shops", partition_cols=["shop"])
    return {"path": "shops"}


def workbook(table, folder):
    with xlsxwriter.Workbook(
        folder / "sales.xlsx", {"default_date_format": "d/m/yy", "strings_to_formulas": False}
    ) as book:
        book.add_worksheet("Cover").write(0, 0, "Sales by shop")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["Confidential"], [], [" Shop", "DATE", "sales"], *table.rows()]):
            sheet.write_row(number, 1, row)
    return {"path": "sales.xlsx"}


def archive(table, folder):
    with zipfile.ZipFile(folder / "sales.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("export/one.csv", table[:9].write_csv())
        zipped.writestr("export/two.csv", table[9:].write_csv())
    return {"path": "sales.zip"}


def in_duckdb(table, folder):
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.register("given", table)
        database.execute('CREATE TABLE "daily sales" AS FROM given')
    return {"path": "shop.duckdb", "table": "daily sales"}


def in_sqlite(table, folder):
    with closing(sqlite3.connect(folder / "shop.db")) as database, database:
        database.execute("CREATE TABLE sold (shop TEXT, date TEXT, sales REAL)")
        database.executemany("INSERT INTO sold VALUES (?, ?, ?)", table.cast({"date": str}).rows())
    return {"path": "shop.db", "query": "SELECT * FROM sold;"}


FORMS = [function for name, function in list(globals().items()) if getattr(function, "__module__", "") == __name__]
FORMS = [form for form in FORMS if form not in (random_table, _text)]
