import json

import polars as pl
import pytest
from workspace import daily_sales

from nightcast.api import NightcastError
from nightcast.pipeline.stages.plan import Plan
from nightcast.pipeline.store.snapshots import newest_snapshot


def stored_rows(workspace, number):
    return sum(len(pl.read_parquet(path)) for path in workspace.store.snapshots.glob(f"*{number}/*.parquet"))


def test_only_a_change_commits_a_snapshot_and_it_holds_only_what_changed(workspace):
    sales = daily_sales()
    workspace.write(sales)
    workspace.ingest()
    workspace.write(sales.reverse())
    workspace.ingest()
    assert newest_snapshot(workspace.store).number == 1
    workspace.write(sales.with_columns(sales["sales"].scatter(5, 0)).slice(1))
    assert len(workspace.observations()) == len(sales) - 1
    assert (stored_rows(workspace, 1), stored_rows(workspace, 2)) == (len(sales), 2)


def test_upsert_takes_the_newest_delivery_of_each_key_and_keeps_the_rest(workspace):
    workspace.configure({"path": "in", "mode": "upsert"})
    workspace.write("shop,date,sales\na,2024-01-01,1\na,2024-01-02,2\n", "in/m.csv")
    workspace.ingest()
    workspace.write("shop,date,sales\na,2024-01-02,20\n", "in/a-correction.csv")
    workspace.ingest()
    (workspace.folder / "in/a-correction.csv").unlink()
    workspace.write("shop,date,sales\na,2024-01-03,3\n", "in/z.csv")
    assert [sales for _, _, sales in workspace.observations()] == [1, 20, 3]


def test_a_full_load_that_would_remove_much_of_the_history_needs_the_override(workspace):
    workspace.write(daily_sales())
    workspace.ingest()
    workspace.write(daily_sales(days=1))
    with pytest.raises(NightcastError, match=r"138 of its 140 .*`mode: full`.*`mode: upsert`.*--allow-removal"):
        workspace.ingest()
    assert workspace.value("SELECT count(*) FROM observations") == 140
    workspace.ingest(allow_removal=True)
    assert workspace.value("SELECT count(*) FROM observations") == 2


def test_renaming_an_upsert_source_does_not_silently_lose_its_history(workspace):
    workspace.configure({"mode": "upsert"})
    workspace.write(daily_sales(last="2024-03-08"))
    workspace.ingest()
    workspace.write(daily_sales(days=1), "new.csv")
    workspace.configure({"mode": "upsert", "path": "new.csv"})
    with pytest.raises(NightcastError, match=r"give it `name: sales\.csv`"):
        workspace.ingest()
    workspace.configure({"mode": "upsert", "path": "new.csv", "name": "sales.csv"})
    assert len(workspace.observations()) == 142


def test_a_column_added_to_the_project_is_read_from_unchanged_files(workspace):
    workspace.write(sales := daily_sales())
    workspace.ingest()
    workspace.configure({"past": "promo"})
    assert workspace.chunk().past.ravel().tolist() == sales["promo"].to_list()


@pytest.mark.parametrize("mode", ["full", "upsert"])
def test_a_new_path_with_one_day_does_not_replace_a_full_history(workspace, mode):
    workspace.write(daily_sales())
    workspace.ingest()
    workspace.write(daily_sales(days=1), "day.csv")
    workspace.configure({"path": "day.csv", "mode": mode})
    with pytest.raises(NightcastError, match=r"138 of its 140 .*`name: sales\.csv`"):
        workspace.ingest()
    workspace.write(daily_sales(), "day.csv")
    assert len(workspace.observations()) == 140


def test_weeks_on_another_weekday_replace_the_history_only_if_they_cover_it(workspace):
    workspace.configure(frequency="W")
    sales, weekday = daily_sales(), pl.col("date").dt.weekday()
    workspace.write(sales.filter(weekday == 1))
    workspace.ingest()
    workspace.write(sales.filter(weekday == 2).tail(1))
    with pytest.raises(NightcastError, match="19 of its 20"):
        workspace.ingest()
    workspace.write(sales.filter(weekday == 2))
    assert len(workspace.observations()) == 20


def test_a_new_frequency_for_an_upsert_source_is_named_as_the_cause(workspace):
    workspace.configure({"mode": "upsert", "aggregate": "sum"})
    workspace.write(daily_sales())
    workspace.ingest()
    workspace.configure({"mode": "upsert", "aggregate": "sum"}, frequency="W")
    with pytest.raises(NightcastError, match="undo the change to `frequency`"):
        workspace.ingest()


def test_a_past_date_does_not_keep_a_misreading_that_has_been_fixed(workspace):
    workspace.write('shop,date,sales\na,2024-03-09,"12,125"\n')
    assert workspace.chunk().target.item() == 12125
    workspace.set_clock("2024-03-12 02:00")
    workspace.configure({"decimal": ","})
    assert workspace.chunk("2024-03-10").target.item() == 12.125
    assert workspace.outputs("2024-03-10")[Plan].point.reconstructed


def test_of_a_full_sources_files_only_the_new_and_changed_are_read(workspace, caplog):
    workspace.configure({"path": "in"})
    for day in range(1, 10):
        workspace.write(f"shop,date,sales\na,2024-01-0{day},{day}\nb,2024-01-0{day},0\n", f"in/{day}.csv")
    workspace.ingest()
    workspace.write("shop,date,sales\na,2024-01-10,10\n", "in/10.csv")
    workspace.write("shop,date,sales\na,2024-01-02,20\nb,2024-01-02,0\n", "in/2.csv")
    (workspace.folder / "in/1.csv").unlink()
    with caplog.at_level("INFO", "nightcast"):
        assert [sales for shop, _, sales in workspace.observations() if shop == "a"] == [20, *range(3, 11)]
    assert ("Reading in: 2 files" in caplog.text, stored_rows(workspace, 2)) == (True, 4)
    workspace.write("shop,date,sales\na,2024-01-03,1\n", "in/again.csv")
    with pytest.raises(NightcastError, match=r"in/again.csv, row 2 has the same .* as in/3.csv, row 2"):
        workspace.ingest()


def test_an_upsert_correction_may_touch_dates_that_lie_far_apart(workspace):
    workspace.configure({"path": "in", "mode": "upsert"})
    workspace.write(daily_sales(), "in/all.csv")
    workspace.ingest()
    workspace.write(daily_sales().gather_every(7).with_columns(sales=0), "in/fixes.csv")
    assert sum(sales == 0 for _, _, sales in workspace.observations()) == 20


def test_inferred_formats_are_stored_under_the_key_that_earlier_versions_read(workspace):
    workspace.write("shop,date,sales\na,13/01/2024,1\n")
    workspace.ingest()
    (table,) = json.loads(next(workspace.store.snapshots.glob("*/manifest.json")).read_text())["tables"].values()
    assert table["spelling"] == {"decimal": None, "dates": {"date": "%d-%m-%Y"}}
