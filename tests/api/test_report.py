import json
import re
from datetime import date

import polars as pl
from browser import needs_chromium, new_page
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.outputs.report import content

IDS = ["<img src=x onerror=alert(1)>", "=1+1", "o'brien/../x", "</script><b>"]
COVARIATE = "<a href='x'>promo</a>"


def data_of(path):
    return re.search(r'type="application/json">(.*?)</script>', path.read_text())[1]


@needs_chromium
def test_the_page_works_offline_at_any_width_and_users_text_stays_text(workspace):
    table = daily_sales("2024-03-20", 81, IDS).rename({"promo": COVARIATE})
    workspace.configure({"known": COVARIATE}, models={"ridge": {"windows": 500}}, name="<i>shops", totals="shop")
    for day in (10, 11):
        workspace.night(day, table.with_columns(pl.when(pl.col("date") < date(2024, 3, day)).then("sales")))
    path, trouble = api.report(workspace.path), []
    assert "<" not in data_of(path)
    for view in ("total_forecasts", "covariate_effects"):
        assert set(workspace.query(f"SELECT shop FROM {view}")["shop"]) == set(IDS)
    assert set(api.what_if(workspace.path, where={"shop": IDS}).table["shop"]) == set(IDS)
    with new_page(390, 800) as page:
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.goto(path.resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator(".js-plotly-plot").count() == 5
        assert page.locator("#effects-legend").text_content() == COVARIATE
        for shop in IDS:
            page.fill("#search", shop)
            assert page.text_content("#series-title") == f"shop {shop}"
        assert page.locator("main img, main a, #series b, #matches b, header i").count() == 0
    assert trouble == []


def test_a_large_project_shows_its_largest_and_worst_series_and_the_total_of_all(workspace, monkeypatch):
    monkeypatch.setattr(content, "MOST_SERIES", 4)
    table = daily_sales(shops=[*"12345678"]).with_columns(pl.col("sales") * pl.col("shop").cast(int))
    turns = (pl.col("shop") == "1") & (pl.col("date") > date(2024, 3, 3))
    workspace.write(table := table.with_columns(sales=pl.when(turns).then(50).otherwise("sales")))
    workspace.stages()
    data = json.loads(data_of(api.report(workspace.path)))
    (target,) = data["targets"]
    assert ([series["title"][-1] for series in target["series"]], data["series_count"]) == ([*"8761"], 8)
    assert target["total"]["recorded"][-1] == table.filter(date=date(2024, 3, 9))["sales"].sum()


def test_a_moved_store_is_reported_with_its_first_target_first_and_its_gaps_counted(workspace):
    workspace.configure({"target": ["sales", "cost"]}, backtest_windows=0)
    is_gap = (pl.col("shop") == "a") & (pl.col("date") == date(2024, 3, 8))
    workspace.night(10, daily_sales().with_columns(cost=pl.when(~is_gap).then("sales")))
    workspace.store.root.rename(workspace.folder / "moved")
    workspace.configure({"target": ["sales", "cost"]}, backtest_windows=0, store="moved")
    data = json.loads(data_of(api.report(workspace.path)))
    assert [(each["name"], each["comparison"]["left_out"]) for each in data["targets"]] == [("sales", 0), ("cost", 1)]
    assert data["unit"] == "day"
