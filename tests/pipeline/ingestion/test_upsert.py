from datetime import datetime

import pytest
from workspace import SALES, daily_sales

from nightcast.api import NightcastError
from nightcast.pipeline.store.snapshots import newest_snapshot

UPSERT = {"path": "in", "name": "sales", "mode": "upsert"}


def deliver(workspace, name, rows, header="shop,date,sales"):
    workspace.write(f"{header}\n{rows}", f"in/{name}.csv")
    return [sales for _, _, sales in workspace.observations()]


@pytest.mark.parametrize(("rule", "value"), [("sum", 12), ("mean", 3), ("first", 1), ("last", 6)])
def test_a_period_is_combined_from_all_its_deliveries(workspace, rule, value):
    workspace.configure(UPSERT | {"aggregate": rule}, frequency="W")
    deliver(workspace, "1", "a,2024-01-03,5\na,2024-01-03,5\na,2024-01-01,1\na,2024-01-01,2\n")
    deliver(workspace, "2", "a,2024-01-03,6\n")
    assert deliver(workspace, "3", "a,2024-01-02,3\n") == [value]


@pytest.mark.parametrize("change", [{"past": "promo"}, {"fill": {}, "decimal": "."}, {"path": "moved"}])
def test_new_settings_do_not_replay_old_files_over_a_correction_that_is_gone(workspace, change):
    workspace.configure(UPSERT)
    deliver(workspace, "1", "a,2024-01-01,1,0\na,2024-01-02,2,0\n", "shop,date,sales,promo")
    deliver(workspace, "2", "a,2024-01-02,20\n")
    (workspace.folder / "in/2.csv").unlink()
    (workspace.folder / "in").rename(workspace.folder / change.get("path", "in"))
    workspace.configure(UPSERT | change)
    assert [sales for _, _, sales in workspace.observations()] == [1, 20]


def test_a_corrected_format_replaces_the_rows_that_a_file_was_misread_into(workspace):
    workspace.configure(UPSERT | {"time_format": "%m/%d/%Y"})
    deliver(workspace, "1", "a,01/02/2024,1\n")
    workspace.configure(UPSERT | {"time_format": "%d/%m/%Y"})
    assert workspace.observations() == [("a", datetime(2024, 2, 1), 1)]


def test_the_same_rows_delivered_again_commit_nothing(workspace):
    workspace.configure(UPSERT)
    for name in "12":
        deliver(workspace, name, "a,2024-01-01,1\n")
    assert newest_snapshot(workspace.store).number == 1


def test_a_short_delivery_is_read_with_the_decimal_mark_and_date_format_of_earlier_ones(workspace):
    workspace.configure(UPSERT)
    deliver(workspace, "1", 'a,31/05/2024,"1,5"\n')
    deliver(workspace, "2", 'a,01/06/2024,"12,125"\n')
    assert workspace.observations()[-1] == ("a", datetime(2024, 6, 1), 12.125)


@pytest.mark.parametrize("settings", [{}, {"aggregate": "sum"}, {"known_at": "seen"}, {"time_format": "%Y-%m-%d"}])
def test_a_delivery_with_no_rows_changes_nothing_but_cannot_be_the_first(workspace, settings):
    workspace.configure(UPSERT | settings)
    header = "shop,date,sales,seen"
    with pytest.raises(NightcastError, match="has a header but no rows"):
        deliver(workspace, "1", "", header)
    deliver(workspace, "1", "a,2024-01-01,1,2024-01-02\n", header)
    assert deliver(workspace, "2", "", header) == [1]


@pytest.mark.parametrize("times", ["2024-01-01", "1"])
def test_a_covariate_file_may_have_no_rows(workspace, caplog, times):
    workspace.configure(sources=[SALES, {"path": "plan.csv", "id": "shop", "time": "date", "known": "promo"}])
    workspace.write(f"shop,date,sales\na,{times},1\n")
    workspace.write(daily_sales().clear(), "plan.csv")
    assert workspace.chunk().known.shape == (1, 8, 1)
    assert "plan.csv has a header but no rows" in caplog.text


def lines(day, *amounts, shop="a"):
    return "".join(f"{shop},2024-01-0{day},{amount}\n" for amount in amounts)


@pytest.mark.parametrize("frequency", ["D", "W"])
@pytest.mark.parametrize("stored", [[10] * 10, [60, 40], [1] * 100])
@pytest.mark.parametrize("same_night", [False, True])
def test_a_late_line_does_not_replace_its_days_total(workspace, frequency, stored, same_night):
    workspace.configure(UPSERT | {"aggregate": "sum"}, frequency=frequency)
    workspace.write(f"shop,date,sales\n{lines(1, *stored)}", "in/1.csv")
    if not same_night:
        workspace.ingest()
    with pytest.raises(NightcastError, match=rf"2.csv, row 52: 1 row would replace the {len(stored)} .*mode: append"):
        deliver(workspace, "2", lines(9, *[1] * 50) + lines(1, 1))
    workspace.configure(UPSERT | {"aggregate": "sum", "mode": "append"}, frequency=frequency)
    assert [sales for _, _, sales in workspace.observations()] == [101, 50]


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        (lines(2, 5, 3, 2), [100, 10, 100]),
        (lines(2, 50, 30), [100, 80, 100]),
        (lines(2, 100), [100, 100, 100]),
        (lines(2, 50, 30, 20, 1), [100, 101, 100]),
        (lines(1, 50, 30, 20) + lines(2, 20), [100, 20, 100]),
        (lines(2, 20) + lines(2, *[10] * 10, shop="b"), [100, 20, 100]),
    ],
)
def test_corrections_and_restatements_replace_their_days(workspace, rows, totals):
    workspace.configure(UPSERT | {"aggregate": "sum"})
    deliver(workspace, "1", lines(1, 50, 30, 20) + lines(2, 50, 30, 20) + lines(2, *[10] * 10, shop="b"))
    assert deliver(workspace, "2", rows) == totals


@pytest.mark.parametrize("rule", ["sum", "max"])
def test_a_day_shrinks_with_the_override_which_is_needed_only_once(workspace, rule):
    workspace.configure(UPSERT | {"aggregate": rule})
    deliver(workspace, "1", lines(1, 50, 30, 20))
    with pytest.raises(NightcastError, match="--allow-removal"):
        deliver(workspace, "2", lines(1, 1))
    workspace.ingest(allow_removal=True)
    workspace.configure(UPSERT | {"aggregate": rule, "decimal": "."})
    assert deliver(workspace, "3", lines(2, 7)) == [1, 7]


@pytest.mark.parametrize("stored", [[0, 0, 0], ["", ""]])
@pytest.mark.parametrize("amount", [0, 4])
def test_zeros_and_blanks_have_no_total_to_shrink(workspace, stored, amount):
    workspace.configure(UPSERT | {"aggregate": "sum"})
    workspace.write(f"shop,date,sales\n{lines(1, *stored)}", "in/1.csv")
    assert deliver(workspace, "2", lines(1, amount)) == [amount]
