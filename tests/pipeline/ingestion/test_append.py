from datetime import datetime

import pytest

from nightcast.api import NightcastError
from nightcast.pipeline.store.snapshots import newest_snapshot

APPEND = {"path": "in", "name": "sales", "mode": "append", "aggregate": "sum"}
HISTORY = "a,2024-03-08,50\na,2024-03-08,30\na,2024-03-08,20\n"
LATE = "a,2024-03-08,1\n"


def totals(workspace):
    return [sales for _, _, sales in workspace.observations()]


def deliver(workspace, name, rows, header="shop,date,sales"):
    workspace.write(f"{header}\n{rows}", f"in/{name}.csv")
    return totals(workspace)


@pytest.mark.parametrize("frequency", ["D", "MS"])
@pytest.mark.parametrize(("rule", "value"), [("sum", 101), ("mean", 25.25), ("first", 50), ("last", 1)])
def test_a_late_line_joins_its_period_after_the_earlier_file_has_gone(workspace, frequency, rule, value):
    workspace.configure(APPEND | {"aggregate": rule}, frequency=frequency)
    deliver(workspace, "1", HISTORY)
    (workspace.folder / "in/1.csv").unlink()
    assert deliver(workspace, "2", LATE) == [value]


def test_content_is_added_once_whatever_its_name_and_however_often_it_comes(workspace, caplog):
    workspace.configure(APPEND)
    deliver(workspace, "today", HISTORY)
    assert deliver(workspace, "today", LATE) == totals(workspace) == [101]
    assert "same content" not in caplog.text
    assert deliver(workspace, "today", HISTORY) == deliver(workspace, "again", LATE) == [101]
    assert "in/again.csv has the same content as in/today.csv" in caplog.text
    assert newest_snapshot(workspace.store).number == 2


def test_equal_files_of_other_series_are_each_added(workspace):
    workspace.configure(APPEND | {"file_id": "shop"})
    deliver(workspace, "a", "2024-03-08,5\n", "date,sales")
    assert deliver(workspace, "b", "2024-03-08,5\n", "date,sales") == [5, 5]


def test_a_past_date_sees_the_totals_as_they_were_then(workspace):
    workspace.configure(APPEND | {"mode": "upsert"})
    deliver(workspace, "1", HISTORY)
    workspace.configure(APPEND)
    for day, amount in ((11, 1), (13, 2)):
        workspace.set_clock(f"2024-03-{day} 01:00")
        deliver(workspace, day, f"a,2024-03-08,{amount}\n")
    assert [workspace.chunk(f"2024-03-{day}").target.item() for day in (10, 12, 13)] == [100, 101, 103]


@pytest.mark.parametrize(
    ("name", "rows"), [("1", HISTORY + LATE), ("2", HISTORY.replace("\n", "\r\n")), ("2", HISTORY + "a,2024-03-09,4\n")]
)
def test_a_file_that_repeats_earlier_rows_is_refused(workspace, name, rows):
    workspace.configure(APPEND)
    deliver(workspace, "1", HISTORY)
    with pytest.raises(NightcastError, match=r"repeats 3 rows .* from 2024-03-08 on.*`mode: upsert`"):
        deliver(workspace, name, rows)
    workspace.ingest(allow_removal=True)
    assert totals(workspace)[0] >= 200


def test_rows_that_equal_earlier_ones_by_chance_are_added(workspace):
    workspace.configure(APPEND)
    deliver(workspace, "1", "".join(f"{shop},2024-03-08,1\n" for shop in "abcdefgh"))
    assert deliver(workspace, "2", "".join(f"{shop},2024-03-08,1\n" for shop in "abc")) == [2] * 3 + [1] * 5


def test_blank_values_stay_unknown_until_a_number_joins_them(workspace):
    workspace.configure(APPEND)
    deliver(workspace, "1", "a,2024-03-07,\na,2024-03-08,\na,2024-03-09,3\n")
    assert deliver(workspace, "2", "a,2024-03-07,\na,2024-03-08,2\na,2024-03-09,\n") == [None, 2, 3]


def test_new_settings_rebuild_the_totals_while_every_file_is_there(workspace):
    workspace.configure(APPEND | {"time_format": "%m/%d/%Y"})
    deliver(workspace, "1", "a,01/02/2024,100\n")
    deliver(workspace, "2", "a,01/02/2024,1\n")
    workspace.configure(APPEND | {"time_format": "%d/%m/%Y"})
    assert workspace.observations() == [("a", datetime(2024, 2, 1), 101)]


def test_new_settings_apply_only_to_new_files_once_a_file_has_gone(workspace, caplog):
    workspace.configure(APPEND)
    deliver(workspace, "1", HISTORY)
    deliver(workspace, "2", LATE)
    (workspace.folder / "in/1.csv").unlink()
    workspace.configure(APPEND | {"past": "price"})
    assert workspace.chunk().target.item() == 101
    assert "apply only to new files" in caplog.text
    assert deliver(workspace, "3", "a,2024-03-08,2,9\n", "shop,date,sales,price") == [103]
    assert workspace.chunk().past.item() == 9


def test_only_a_frequency_with_other_periods_needs_the_override(workspace):
    workspace.configure(APPEND, frequency="W")
    deliver(workspace, "1", HISTORY)
    deliver(workspace, "2", LATE)
    (workspace.folder / "in/1.csv").unlink()
    workspace.configure(APPEND, frequency="W-MON")
    assert totals(workspace) == [101]
    workspace.configure(APPEND)
    with pytest.raises(NightcastError, match=r"append source 'sales'.*`frequency`"):
        workspace.ingest()
    workspace.ingest(allow_removal=True)
    assert totals(workspace) == [1]


@pytest.mark.parametrize("settings", [{"aggregate": ""}, {"known_at": "seen"}])
def test_append_is_only_for_transactions(workspace, settings):
    workspace.configure(APPEND | settings)
    with pytest.raises(NightcastError, match="`mode: append` is for transactions"):
        workspace.ingest()
