from datetime import date, datetime, timedelta

import forms
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile

NEED_NO_FLAG = [form for form in forms.FORMS if form not in (forms.year_month_and_day, forms.marked_missing)]


def init(workspace, *names, **flags):
    api.init([workspace.folder / name for name in names or ["sales.csv"]], workspace.path, force=True, **flags)
    return ProjectFile(workspace.path).project


@pytest.mark.parametrize("form", NEED_NO_FLAG, ids=lambda form: form.__name__)
def test_the_project_reads_any_form_as_the_same_observations(workspace, form):
    table = forms.random_table(3)
    source = form(table, workspace.folder)
    project = init(
        workspace,
        source["path"],
        encoding=source.get("encoding"),
        aggregate=source.get("aggregate"),
        frequency="D" if form is forms.transactions else None,
    )
    assert project.frequency == "D"
    assert workspace.observations() == table.rows()


def test_each_column_gets_its_role_and_only_what_reaches_past_the_target_is_known(workspace):
    table = daily_sales(shops=["1", "2", "3", "4"]).with_row_index("row_id")
    noise = np.random.default_rng(0).normal(20, 5, len(table))
    workspace.write(table.with_columns(weather=noise, weekday=pl.col("date").dt.weekday(), currency=pl.lit("EUR")))
    workspace.write(daily_sales("2024-03-19", 10, ["1", "2"]).drop("sales").rename({"promo": "Promo"}), "plan.csv")
    workspace.write("Shop,kind,manager\n1,big,Ann\n2,big,Bo\n3,small,Cy\n4,small,Di\n", "shops.csv")
    project = init(workspace, "shops.csv", "plan.csv", "sales.csv")
    roles = [project.columns(role) for role in ("target", "known", "past", "static")]
    assert (project.ids, project.horizon, roles) == (("shop",), 10, [("sales",), ("promo",), ("weather",), ("kind",)])
    assert "weekday (part of the date), currency (constant)" in workspace.path.read_text()

    project = init(workspace, target="weather", known="sales", ignore="promo", horizon=3, absent="zero")
    assert (project.horizon, project.lead.absent, project.lead.values) == (3, "zero", ("weather", "sales"))


@pytest.mark.parametrize(
    ("start", "every", "pattern", "frequency", "label"),
    [
        (date(2020, 1, 3), "1w", "%F", "W", "end"),
        (date(2020, 1, 6), "1w", "%F", "W", "start"),
        (date(2020, 1, 1), "1mo", "%d/%m/%Y", "MS", "start"),
        (date(2020, 1, 1), "1mo", "%b %Y", "MS", "start"),
        (date(2010, 3, 1), "3mo", "%F", "QS", "start"),
        (date(1990, 1, 1), "1y", "%Y", "YS", "start"),
        (date(2020, 1, 1), "15m", "%F %R", "15min", "start"),
    ],
)
def test_the_frequency_and_what_a_week_is_labelled_by_come_from_the_dates(
    workspace, start, every, pattern, frequency, label
):
    times = pl.select(pl.datetime_range(start, date(2026, 1, 1), every).head(30)).to_series()
    workspace.write(
        pl.DataFrame({"year" if pattern == "%Y" else "when": times.dt.to_string(pattern), "load": range(30)})
    )
    project = init(workspace)
    assert (project.frequency, project.lead.time_label, project.ids) == (frequency, label, ())
    assert [time for time, _ in workspace.observations()] == times.to_list()


def test_transactions_are_added_up_by_day_and_product_and_an_absent_row_is_zero(workspace):
    random = np.random.default_rng(0)
    times = [datetime(2024, 1, 1) + timedelta(seconds=int(s)) for s in random.integers(0, 40 * 86_400, 300)]
    lines = {"order_id": range(300), "time": times, "product": random.choice([*"abc"], 300), "quantity": 2}
    workspace.write(pl.DataFrame(lines).with_columns(payment=random.choice(["card", "cash"], 300)))
    project = init(workspace)
    assert (project.frequency, project.ids, project.lead.aggregate, project.lead.absent) == (
        "D",
        ("product",),
        "sum",
        "zero",
    )
    assert sum(quantity for _, _, quantity in workspace.observations()) == 600


@pytest.mark.parametrize(("zeros_are_written", "absent"), [(True, "unknown"), (False, "zero")])
def test_an_absent_row_is_taken_for_zero_only_if_the_file_has_no_zeros(workspace, zeros_are_written, absent):
    table = daily_sales().with_columns(pl.col("sales") % 4)
    workspace.write(table.filter(pl.col("sales") != int(zeros_are_written)))
    assert init(workspace).lead.absent == absent


def test_a_file_is_never_overwritten_unasked_and_a_doubt_names_its_flag(workspace):
    workspace.write("shop,date,sales\na,01/02/2024,1\na,02/02/2024,2\n")
    before = workspace.path.read_text()
    with pytest.raises(api.NightcastError, match="--force"):
        api.init(workspace.folder / "sales.csv", workspace.path)
    with pytest.raises(api.NightcastError, match=r"day and month cannot be told apart.*--time-format"):
        init(workspace)
    assert workspace.path.read_text() == before


def test_awkward_column_names_stay_names(workspace):
    names = {"shop": "no", "sales": "sales: #1 [net]", "promo": "it's {on}"}
    workspace.write(daily_sales().rename(names).with_columns(pl.lit(1).alias("a\nhorizon: 9")), "sales.parquet")
    project = init(workspace, "sales.parquet")
    assert (project.ids, project.lead.target, project.lead.past) == tuple((name,) for name in names.values())


MONTHS = [datetime(2024, month, 1) for month in range(1, 7)]
BY_SHOP = [(shop, month, month.month) for shop in "ab" for month in MONTHS]


def lines(header, pattern, rows=BY_SHOP):
    return "\n".join([header, *(pattern.format(*row) for row in rows)]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "shop,Jan 2024,Feb 2024,Mar 2024,Q1 2024,Apr 2024,May 2024,Jun 2024,Total\n"
        "a,1,2,3,6,4,5,6,21\nb,1,2,3,6,4,5,6,21\nTotal,2,4,6,12,8,10,12,42\n",
        "shop,Year,Jan,Feb,Mar,Apr,May,June\na,2024,1,2,3,4,5,6\nb,2024,1,2,3,4,5,6\n",
        lines("month,a,b,Total", "{1:%F},{2},{2},1{2}", BY_SHOP[:6]) + "Total 2024,21,21,42\n",
        lines("shop,month,Sales target,Actual sales", "{0},{1:%F},1{2},{2}"),
        lines("shop,month,sales\n,,-", "{0},{1:%F},{2}"),
    ],
    ids=["totals of periods", "a row a year", "total of series", "plan", "units"],
)
def test_totals_plans_and_units_are_not_forecast(workspace, text):
    workspace.write(text)
    assert "Total" not in init(workspace).lead.columns
    assert workspace.observations() == BY_SHOP


def test_sheets_that_cover_the_same_times_are_series(workspace):
    with xlsxwriter.Workbook(workspace.folder / "sales.xlsx") as book:
        for shop in "ab":
            pl.DataFrame({"month": MONTHS, "sales": range(1, 7)}).write_excel(book, shop)
    init(workspace, "sales.xlsx")
    assert workspace.observations() == BY_SHOP


def test_one_row_a_month_is_monthly_on_whichever_day(workspace):
    workspace.write(lines("shop,date,sales", "{0},{1:%Y-%m}-1{2},{2}").replace("b,2024-03-13", "b,2024-03-02"))
    project = init(workspace)
    assert (project.frequency, project.ids, project.lead.absent) == ("MS", ("shop",), "unknown")


@pytest.mark.parametrize(("part", "second"), [("Quarter", datetime(2024, 4, 1)), ("Week", datetime(2024, 1, 8))])
def test_a_year_goes_with_a_numbered_quarter_or_week(workspace, part, second):
    workspace.write(f"Year,{part},sales\n2024,1,5\n2024,2,6\n2024,3,7\n2024,4,8\n")
    init(workspace)
    assert workspace.observations()[1] == (second, 6)


def test_number_formats_are_read_as_a_spreadsheet_means_them(workspace):
    cells = {"$1,200.50": 1200.5, "-$3": -3, "$(5.00)": -5, " $-  ": 0, "15%": 0.15, "7 €": 7}
    workspace.write(lines("month,sales", '{0:%F},"{1}"', zip(MONTHS, cells, strict=True)))
    init(workspace)
    assert [value for _, value in workspace.observations()] == list(cells.values())


@pytest.mark.parametrize(
    ("rows", "flags", "problem"),
    [
        (BY_SHOP + BY_SHOP[-1:], {}, "has the same series"),
        ([(shop * (value == 1), month, value) for shop, month, value in BY_SHOP], {}, "merged cells"),
        (BY_SHOP, {"target": "month"}, "is the time of"),
    ],
)
def test_a_faulty_table_is_not_taken_for_transactions(workspace, rows, flags, problem):
    workspace.write(lines("shop,month,sales", "{0},{1:%F},{2}", rows))
    with pytest.raises(api.NightcastError, match=problem):
        init(workspace, **flags)
