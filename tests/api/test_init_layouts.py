from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile

HOURS = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(96)]
COUNTS = [hour * 7 % 31 for hour in range(96)]


def init(workspace, *names, **flags):
    api.init([workspace.folder / name for name in names or ["sales.csv"]], workspace.path, force=True, **flags)
    return ProjectFile(workspace.path).project


def as_observed(table):
    return table.select("shop", pl.col("date").cast(pl.Datetime), "sales").rows()


@pytest.mark.parametrize(
    "parts",
    [
        {"dteday": "%F", "hr": "%-H"},
        {"fecha": "%F", "hora": "%-H"},
        {"year": "%Y", "month": "%-m", "day": "%-d", "hour": "%-H"},
        {"year": "%Y", "month": "%-m", "day": "%-d", "hour": "%-H", "minute": "%-M"},
    ],
)
def test_an_hour_completes_the_time_and_a_row_number_is_not_forecast(workspace, parts):
    times = {name: pl.Series(HOURS).dt.to_string(pattern) for name, pattern in parts.items()}
    workspace.write(pl.DataFrame({"instant": range(96), **times, "pm": COUNTS, "temp": np.sin(range(96))}))
    assert init(workspace).lead.values == ("pm", "temp")
    assert workspace.observations() == list(zip(HOURS, COUNTS, strict=True))


def test_init_asks_if_only_a_row_number_is_left_to_forecast(workspace):
    workspace.write(pl.DataFrame({"instant": range(96), "time": HOURS}))
    with pytest.raises(api.NightcastError, match=r"looks like one to forecast.*--target"):
        init(workspace)
    assert init(workspace, target="instant").lead.target == ("instant",)


def test_codes_are_dated_through_a_calendar(workspace):
    days = pl.DataFrame({"date": pl.date_range(date(2024, 1, 1), date(2024, 3, 16), eager=True)})
    calendar = days.with_columns(wk=pl.row_index() // 7 + 12401, d=pl.format("d_{}", pl.row_index() + 1))
    sales = daily_sales(days=69, shops=["A_1", "A_2", "B_1", "B_2"]).join(calendar, on="date")
    sales = sales.with_columns(item=pl.col("shop").str.head(1), store=pl.col("shop").str.tail(1)).rename({"shop": "id"})
    prices = sales.select("store", "item").unique().join(calendar.select("wk").unique(), how="cross")
    workspace.write(sales.pivot("d", index=["id", "item", "store"], values="sales"))
    workspace.write(calendar, "calendar.csv")
    workspace.write(prices.with_columns(price=pl.col("wk") % 3 + 0.5), "prices.csv")
    project = init(workspace, "sales.csv", "calendar.csv", "prices.csv")
    assert (project.ids, project.columns("known"), project.horizon) == (("item", "store"), ("price",), 7)
    assert workspace.observations() == sales.select("item", "store", pl.col("date").cast(pl.Datetime), "sales").rows()
    assert workspace.chunk().known[0, :, 0].tolist() == (calendar["wk"] % 3 + 0.5).to_list()

    workspace.write(calendar[1:], "calendar.csv")
    with pytest.raises(api.NightcastError, match=r"'d_1' is not in calendar\.csv"):
        workspace.ingest()


def test_a_formula_of_the_target_is_not_known_and_is_stopped_if_it_is_listed_so(workspace):
    table = daily_sales("2024-03-16", 77).rename({"sales": "units"})
    table = table.with_columns(pl.when(pl.col("date") < date(2024, 3, 10)).then("units"))
    table = table.with_columns(
        pl.col("promo") * pl.col("units").is_not_null(), revenue=pl.col("units").fill_null(0) * 3
    )
    workspace.write(table)
    assert (init(workspace).lead.known, init(workspace).lead.past) == (("promo",), ("revenue",))
    workspace.configure({"target": "units", "known": ["promo", "revenue"]}, screening={"enabled": False})
    with pytest.raises(api.BlockedError, match="revenue, which is 0 in every future row") as blocked:
        workspace.stages()
    assert "promo" not in str(blocked.value)


def test_a_list_of_promotion_days_is_zero_elsewhere(workspace):
    table = daily_sales("2024-03-29", 90)
    workspace.write(table.filter(pl.col("date") < date(2024, 3, 10)).drop("promo"))
    workspace.write(table.filter(promo=1).drop("sales"), "promotions.csv")
    project = init(workspace, "sales.csv", "promotions.csv")
    assert workspace.chunk().future().known[0, :, 0].tolist() == table["promo"][70:][: project.horizon].to_list()


@pytest.mark.parametrize(("name", "first"), [("EAN", 4006381333000), ("what", None)])
def test_order_lines_are_added_up_by_what_was_sold(workspace, name, first):
    random = np.random.default_rng(0)
    products = random.integers(0, 5, 600)
    lines = pl.DataFrame({"order_no": np.arange(600) // 3, "qty": random.integers(1, 5, 600)}).with_columns(
        pl.Series(name, products + first if first else [f"p{n}" for n in products]),
        date=date(2024, 1, 1) + pl.duration(days=pl.col("order_no") // 5),
        payment=np.repeat(random.choice(["card", "cash"], 200), 3),
    )
    workspace.write(lines)
    assert init(workspace).ids == (name,)


@pytest.mark.parametrize("wide", [False, True])
def test_a_series_that_is_the_sum_of_the_others_is_left_out_whatever_its_name(workspace, wide):
    table = daily_sales().drop("promo")
    total = table.group_by("date").agg(pl.sum("sales")).with_columns(shop=pl.lit("Gesamt [*]"))
    both = pl.concat([table, total], how="diagonal")
    workspace.write(both.pivot("shop", index="date") if wide else both)
    init(workspace)
    assert workspace.observations() == as_observed(table)


def test_two_currencies_are_not_added_up(workspace):
    rows = [f"a,2024-01-{day:02},{amount}" for day in range(1, 20) for amount in ("$100", "¥15000")]
    workspace.write("\n".join(["shop,date,sales", *rows]))
    with pytest.raises(api.NightcastError, match=r"row 3.*in \$ and in ¥"):
        init(workspace)


def test_a_spreadsheets_day_numbers_are_dates_and_its_errors_are_missing(workspace):
    workspace.write("date,sales\n45292,1\n45293,#DIV/0!\n45294,.\n45295,4\n")
    init(workspace)
    assert workspace.observations() == [(datetime(2024, 1, day), n) for day, n in enumerate([1, None, None, 4], 1)]


@pytest.mark.parametrize("years", [3, 60])
def test_of_stacked_years_quarters_and_months_the_months_are_read(workspace, years):
    months = [datetime(1960 + month // 12, month % 12 + 1, 1) for month in range(12 * years)]
    coarser = [*range(1960, 1960 + years), *(f"{month.year} Q{month.month // 3 + 1}" for month in months[::3])]
    rows = [*(f"{period},9" for period in coarser), *(f"{month:%Y %b},{month.month}".upper() for month in months)]
    workspace.write("\n".join(["Title,A rate", "Release date,14-01-2025", "Important notes,", *rows]))
    assert init(workspace).lead.target == ("A rate",)
    assert workspace.observations() == [(month, month.month) for month in months]


@pytest.mark.parametrize("name", ["week", "month"])
def test_period_numbers_may_pass_a_thousand(workspace, name):
    workspace.write(pl.DataFrame({name: range(1, 1201), "sales": 5}))
    init(workspace)
    assert workspace.observations()[-1] == (1200, 5)


@pytest.mark.parametrize("offset", ["+05:30", "-03:00", "+01:23"])
def test_times_with_a_fixed_offset_keep_their_instants(workspace, offset):
    times = pa.array(HOURS).cast(pa.timestamp("us", offset))
    pq.write_table(pa.table({"time": times, "load": COUNTS}), workspace.folder / "load.parquet")
    init(workspace, "load.parquet")
    assert [time for time, _ in workspace.observations()] == [hour.replace(tzinfo=UTC) for hour in HOURS]


def test_a_line_break_in_a_cell_does_not_end_its_row(workspace):
    daily_sales().with_columns(remark=pl.lit("rain\r\nand wind")).write_excel(workspace.folder / "sales.xlsx")
    init(workspace, "sales.xlsx")
    assert workspace.observations() == as_observed(daily_sales())


def test_a_part_of_an_id_may_be_blank_and_a_running_total_has_no_absent_zeros(workspace):
    places = [("", "Chile"), ("", "Peru"), ("", "France"), ("Reunion", "France")]
    rows = [(*place, datetime(2024, 1, day), day) for place in places for day in range(1, 30) if day != 9]
    workspace.write(pl.DataFrame(rows, ["province", "country", "date", "cases"], orient="row"))
    project = init(workspace, horizon=2)
    assert (project.ids, project.lead.absent) == (("province", "country"), "unknown")
    assert workspace.observations() == sorted(rows)
    workspace.path.write_text(workspace.path.read_text() + "models: seasonal_naive\n")
    workspace.stages()
    assert workspace.query("SELECT DISTINCT province, country FROM latest_forecast ORDER BY ALL").rows() == sorted(
        places
    )


@pytest.mark.parametrize("copy", ["sales (1).csv", "backup.csv"])
def test_a_copy_of_a_file_is_passed_over(workspace, copy):
    for name in ("sales.csv", copy):
        workspace.write(daily_sales(), name)
    assert init(workspace, "sales.csv", copy).lead.aggregate is None
    assert workspace.observations() == as_observed(daily_sales())
