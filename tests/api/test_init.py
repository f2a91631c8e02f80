from datetime import date, datetime, timedelta

import forms
import numpy as np
import polars as pl
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.project.file import ProjectFile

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
    ("start", "every", "spelling", "frequency", "label"),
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
    workspace, start, every, spelling, frequency, label
):
    times = pl.select(pl.datetime_range(start, date(2026, 1, 1), every).head(30)).to_series()
    workspace.write(
        pl.DataFrame({"year" if spelling == "%Y" else "when": times.dt.to_string(spelling), "load": range(30)})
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
