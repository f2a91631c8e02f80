import gzip
import io
import zipfile
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from nightcast.api import NightcastError

CLEAN = "shop,date,sales\n007,2024-01-12,1234.5\n007,2024-01-13,2\n7,2024-01-13,\n"
ROWS = [("007", datetime(2024, 1, 12), 1234.5), ("007", datetime(2024, 1, 13), 2.0), ("7", datetime(2024, 1, 13), None)]


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inner/sales.csv", text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1234.5", '"1,234.50"'),
        "Sales by shop, January\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("\n", "\n \t \n"),
        CLEAN.replace("shop,date,sales", " Shop ,DATE,Sales"),
        CLEAN.replace("13,\n", "13,NA\n"),
        CLEAN.replace("2024-01-12", "12/01/2024").replace("2024-01-13", "13/01/2024"),
        CLEAN.replace("2024-01-12", "1/12/24").replace("2024-01-13", "1/13/24"),
        CLEAN.replace("2024-01-12", "12 Jan 2024").replace("2024-01-13", "13 January 2024"),
        CLEAN.replace("-01-", "01"),
        CLEAN.replace("-12,", "-12T00:00:00+01:00,").replace("-13,", "-13T00:00:00+01:00,"),
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(workspace, text):
    workspace.write(text)
    assert workspace.observations() == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sales.csv.gz", gzip.compress(CLEAN.encode())),
        ("sales.zip", zipped(CLEAN)),
        ("o'brien [1].parquet", pl.DataFrame(ROWS, ["shop", "date", "sales"], orient="row")),
    ],
    ids=["gzip", "zip", "parquet"],
)
def test_other_containers_read_like_a_csv(workspace, name, content):
    workspace.configure({"path": name})
    workspace.write(content, name)
    assert workspace.observations() == ROWS


@pytest.mark.parametrize("path", ["parts", "parts/*.csv"])
def test_the_files_of_a_folder_or_glob_are_matched_by_column_name(workspace, path):
    workspace.configure({"path": path})
    workspace.write("shop,date,sales\n007,2024-01-12,1234.5\n", "parts/1.csv")
    workspace.write("sales,date,shop\n2,2024-01-13,007\n,2024-01-13,7\n", "parts/2.csv")
    assert workspace.observations() == ROWS


def test_one_late_value_decides_the_date_format_of_the_whole_column(workspace):
    workspace.write("shop,date,sales\n" + "".join(f"s{i},05-02-2010,1\n" for i in range(30_000)) + "z,02-13-2010,1\n")
    assert workspace.observations()[0][1] == datetime(2010, 5, 2)


def test_time_format_settles_dates_that_are_ambiguous(workspace):
    workspace.write("shop,date,sales\na,01/02/2024,1\na,02/02/2024,2\n")
    with pytest.raises(NightcastError, match=r'row 2, column .date.: day and month.*`time_format` to "%d/%m/%Y"'):
        workspace.ingest()
    workspace.configure({"time_format": "%d/%m/%Y"})
    assert workspace.observations()[0][1] == datetime(2024, 2, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("sales", "sals"), "sales.csv has no column 'sales'. Did you mean 'sals'"),
        (CLEAN.replace(",2\n", ",two\n"), "sales.csv, row 3, column 'sales': 'two' is not a number"),
        ("Title\n\n" + CLEAN.replace(",2\n", ",2\n\n007,2024-01-14,x\n"), "row 7, column 'sales'"),
        (CLEAN.replace(",2\n", ",inf\n"), "row 3, column 'sales': 'inf' is beyond the limit"),
        (CLEAN + "007,2024-01-12,5\n", r"row 5 has the same series and 'date' \(2024-01-12\) as sales.csv, row 2"),
        (CLEAN + "7,2024-02-30,5\n", "row 5, column 'date': '2024-02-30' is not a date"),
        ("shop,date,sales\na,13/01/24,1\n", "day and year cannot be told apart in '13/01/24'"),
        (CLEAN + "7,,5\n", "row 5, column 'date': the date is blank"),
        (CLEAN + ",2024-01-14,5\n", "row 5, column 'shop': the id is blank"),
        (CLEAN + "7,2024-01-14,1,234\n", "row 5: expected 3 fields"),
        (CLEAN + '7,"2024-01-14,1\n', "row 5: a quote is misplaced"),
        ("shop;date;sales\na;2024-01-14;1.234\n", "can be read in two ways. Set the source's `decimal`"),
        (CLEAN.replace("007", "Köln").encode("cp1252"), "Set the source's `encoding`"),
        ("shop,date,sales\n" + "".join(f"a,2024-0{m}-01,1\n" for m in range(1, 6)), "`frequency: D` is too fine"),
        ("shop,date,sales\n", "has a header but no rows"),
        ("", "sales.csv is empty"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_store_as_it_was(workspace, content, message):
    workspace.write(CLEAN)
    workspace.ingest()
    before = workspace.store_content()
    workspace.write(content)
    with pytest.raises(NightcastError, match=message):
        workspace.ingest()
    assert workspace.store_content() == before


def test_a_word_among_many_numbers_is_a_mistake_unless_the_column_is_categorical(workspace):
    workspace.write(
        "shop,date,sales,price\n" + "".join(f"{i},2024-01-01,1,{i}\n" for i in range(20)) + "x,2024-01-01,1,tbd\n"
    )
    workspace.configure({"known": "price"})
    with pytest.raises(NightcastError, match="row 22, column 'price': 'tbd' is not a number"):
        workspace.ingest()
    workspace.configure({"known": "price", "categorical": "price"})
    assert len(workspace.chunk().layout.known[0].categories) == 21


def test_a_repeated_date_in_the_140th_item_is_aggregated_by_the_declared_rule(workspace):
    workspace.write("shop,date,sales\n" + "".join(f"{i:03},2024-01-01,2\n" for i in [*range(150), 139]))
    with pytest.raises(NightcastError, match=r"row 152 has the same .* as sales.csv, row 141"):
        workspace.ingest()
    workspace.configure({"aggregate": "sum"})
    assert [sales for _, _, sales in workspace.observations()] == [2] * 139 + [4] + [2] * 10


def test_local_hours_keep_both_readings_of_the_repeated_hour(workspace):
    hours = pl.datetime_range(datetime(2023, 3, 25, tzinfo=UTC), datetime(2023, 10, 30, tzinfo=UTC), "1h", eager=True)
    local = hours.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    workspace.write(pl.DataFrame({"shop": "a", "date": local, "sales": range(len(hours))}))
    workspace.configure(frequency="h")
    with pytest.raises(NightcastError, match="If the clocks changed then, set the source's `timezone`"):
        workspace.ingest()
    workspace.configure({"timezone": "Europe/Berlin"}, frequency="h")
    assert [(time.astimezone(UTC), value) for _, time, value in workspace.observations()] == [
        *zip(hours, range(len(hours)), strict=True)
    ]


def test_a_stray_year_in_minute_data_is_refused_by_row(workspace):
    workspace.configure(frequency="min")
    workspace.write("shop,date,sales\na,2024-01-01 00:00,1\na,1900-01-01 00:01,1\na,2024-01-01 00:02,1\n")
    with pytest.raises(NightcastError, match=r"row 3, column 'date': '1900-01-01 00:01' stretches the data"):
        workspace.ingest()


def test_the_anchor_of_weeks_comes_from_the_data(workspace):
    workspace.write("shop,date,sales\na,2024-01-01,1\na,2024-01-08,2\n")
    workspace.configure(frequency="W-FRI")
    with pytest.raises(NightcastError, match="Use W-MON, or just W"):
        workspace.ingest()
    workspace.configure(frequency="W", horizon=1)
    workspace.run()
    assert workspace.value("SELECT timestamp::DATE FROM latest_forecast") == date(2024, 1, 15)


@pytest.mark.parametrize("back", [timedelta(hours=1), timedelta(0)], ids=["the hour's clock", "the next hour's"])
@pytest.mark.parametrize("first_month", [3, 10])
def test_hours_labelled_by_their_end_get_across_clock_changes(workspace, back, first_month):
    ends = pl.datetime_range(
        datetime(2023, first_month, 1, tzinfo=UTC), datetime(2023, 11, 9, tzinfo=UTC), "1h", eager=True
    )
    labels = (ends - back).dt.convert_time_zone("US/Eastern").dt.replace_time_zone(None) + back
    workspace.write(pl.DataFrame({"shop": "a", "date": labels, "sales": range(len(ends))}))
    workspace.configure({"timezone": "US/Eastern", "time_label": "end"}, frequency="h")
    assert [(time.astimezone(UTC), value) for _, time, value in workspace.observations()] == [
        *zip(ends, range(len(ends)), strict=True)
    ]


@pytest.mark.parametrize("pattern", ["2010Q{}", "2010-Q{}", "2010 q{}", "Q{} 2010"])
def test_a_quarter_is_read_by_its_name(workspace, pattern):
    workspace.configure(frequency="QS")
    workspace.write("shop,date,sales\n" + "".join(f"a,{pattern.format(q)},1\n" for q in (1, 2, 4)))
    assert [time for _, time, _ in workspace.observations()] == [datetime(2010, month, 1) for month in (1, 4, 10)]


def test_a_typeset_minus_and_spaces_between_thousands_are_read(workspace):
    workspace.write("shop;date;sales\na;2024-01-13;\u22121\u00a0234,5\nb;2024-01-13;2\u202f000\n")
    assert [sales for _, _, sales in workspace.observations()] == [-1234.5, 2000]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_that_are_read_together_keep_their_own_names_and_rows(workspace, suffix):
    workspace.configure({"path": "in", "file_id": "shop"})
    days = ["2024-03-01", "2024-03-02", "2024-03-03"]
    for shop, sales in {"a": ["1", "2", "3"], "b": [], "c": ["4", "5", "6"]}.items():
        table = pl.DataFrame({"date": days[: len(sales)], "sales": sales}, dict.fromkeys(["date", "sales"], pl.String))
        workspace.write(table, f"in/{shop}.{suffix}")
    assert [(shop, sales) for shop, _, sales in workspace.observations()] == [*zip("aaaccc", range(1, 7), strict=True)]
    workspace.write(pl.DataFrame({"date": days, "sales": ["1", "2", "3"], "file_index": 9}), f"in/d.{suffix}")
    workspace.write(pl.DataFrame({"date": days, "sales": ["1", "2", "3"]}), f"in/e.{suffix}")
    workspace.write(pl.DataFrame({"date": days, "sales": ["1", "many", "3"]}), f"in/f.{suffix}")
    with pytest.raises(NightcastError, match=f"f.{suffix}, row {3 if suffix == 'csv' else 2}, column 'sales'"):
        workspace.ingest()


def test_a_damaged_file_among_others_like_it_is_the_one_named(workspace):
    workspace.configure({"path": "in"})
    for shop, rest in {"a": "", "b": "b,2024-03-03\n", "c": ""}.items():
        workspace.write(f"shop,date,sales\n{shop},2024-03-01,1\n{shop},2024-03-02,2\n{rest}", f"in/{shop}.csv")
    with pytest.raises(NightcastError, match=r"b\.csv, row 4: expected 3 fields"):
        workspace.ingest()
