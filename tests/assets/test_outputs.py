import io
from datetime import UTC, datetime

import polars as pl
import pytest
from click.testing import CliRunner
from servers import ACCESS_KEY, PASSWORD
from workspace import daily_sales, sales_before

from nightcast import api
from nightcast.cli.main import main
from nightcast.pipeline.config.file import ProjectFile

# A forecast that is long enough for a kill to land in the middle of its write.
LONG = "SELECT as_of, shop, md5(concat(n, shop, timestamp)) AS filler FROM latest_forecast, range(400) AS numbers(n)"
ROWS = 2 * 7 * 400


def test_a_night_from_a_bucket_to_a_bucket_and_a_table_is_mended_after_each_server_dies(
    workspace, s3, postgresql, webhook, monkeypatch, caplog
):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    caplog.set_level("DEBUG", "nightcast")
    outputs = [
        {"name": "lake", "query": LONG, "path": "s3://shop/forecasts/", "format": "csv"},
        {"name": "planning", "query": LONG, "path": postgresql.address, "table": "nightly"},
    ]
    workspace.configure({"path": "s3://shop/nightly/*.csv"}, outputs=outputs, webhook="$HOOK")

    def night(day):
        s3.client.pipe("shop/nightly/sales.csv", sales_before(day).write_csv().encode())
        workspace.set_clock(f"2024-03-{day} 02:00")
        workspace.run()

    def days_written():
        in_bucket = pl.read_csv(io.BytesIO(s3.client.cat("shop/forecasts/lake.csv")), try_parse_dates=True)["as_of"]
        ((in_table, rows),) = postgresql.execute("SELECT as_of, count(*) FROM nightly GROUP BY 1")
        assert len(in_bucket) == rows == ROWS
        return in_bucket.unique().item().day, in_table.day

    night(10)
    assert days_written() == (10, 10)
    with s3.killed_after(100_000), pytest.raises(api.NightcastError, match=r"'lake' was not.*Cannot write s3://"):
        night(11)
    assert days_written() == (10, 11)
    assert api.status(workspace.path).published.day == 11
    with postgresql.killed_after(100_000), pytest.raises(api.NightcastError, match=r"'planning' was not.*nightly"):
        night(12)
    assert days_written() == (12, 11)
    assert ["'planning'" in line for line in api.status(workspace.path).attention] == [True]
    assert len(webhook) == 2
    workspace.run()
    assert days_written() == (12, 12)
    assert not api.status(workspace.path).attention
    kept = b"".join(path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file()) + caplog.text.encode()
    assert PASSWORD.encode() not in kept
    assert ACCESS_KEY.encode() not in kept


def test_a_failed_output_is_written_again_alone_and_follows_a_return_to_an_earlier_version(workspace):
    workspace.configure(outputs=[{"view": "latest_forecast", "path": "out/"}])
    workspace.write(daily_sales())
    workspace.write("A file is in the folder's way.", "out")
    with pytest.raises(api.NightcastError, match="publication stands"):
        workspace.run()
    assert len(api.status(workspace.path).attention) == 1
    (workspace.folder / "out").unlink()
    assert CliRunner().invoke(main, ["write-outputs", str(workspace.path)], catch_exceptions=False).exit_code == 0
    assert not api.status(workspace.path).attention
    first = pl.read_parquet(path := workspace.folder / "out/latest_forecast.parquet")
    assert first.equals(api.read_view(workspace.path, "latest_forecast"))

    workspace.write(daily_sales().with_columns(pl.col("sales") + 1))
    workspace.stages()
    api.publish(workspace.path, version=1)
    assert pl.read_parquet(path).select("version", "restored_from").unique().rows() == [(3, 1)]
    assert list(path.parent.iterdir()) == [path]


def test_a_table_is_replaced_whole_or_not_at_all(workspace, database):
    workspace.write(daily_sales())
    workspace.ingest()

    def export(value):
        query = f"SELECT {value} AS value, md5(n::VARCHAR) AS filler FROM range(25000) AS numbers(n)"
        api.export(workspace.path, query, database.address, table="whole", password_env="WAREHOUSE")

    with database.killed_after(700_000), pytest.raises(api.NightcastError, match="Cannot write the table whole"):
        export(1)
    assert not database.execute("SELECT 1 FROM information_schema.tables WHERE table_name = 'whole'")
    export(1)
    database.execute("CREATE VIEW totals AS SELECT value, count(*) AS n FROM whole GROUP BY value")
    with database.killed_after(700_000), pytest.raises(api.NightcastError, match="Cannot write the table whole"):
        export(2)
    assert database.execute("SELECT * FROM totals") == [(1, 25000)]
    export(2)
    assert database.execute("SELECT * FROM totals") == [(2, 25000)]


def test_names_and_values_reach_a_table_as_they_are(workspace, database):
    moment = datetime(2024, 3, 10, 12, tzinfo=UTC)
    frame = pl.DataFrame({"100% (a)": ["'; DROP -- é"], 'Odd "`:name': [float("nan")], "at": [moment], "yes": [True]})
    frame = frame.with_columns(pl.col("at").dt.convert_time_zone("Asia/Tokyo"))
    destination = {"file": database.address, "table": "odd", "password_env": "WAREHOUSE"}
    for _ in range(2):
        api.export(workspace.path, frame, **destination)
    ((text, number, time, yes),) = database.execute("SELECT * FROM odd")
    assert (text, number, yes) == ("'; DROP -- é", None, True)
    assert (time if time.tzinfo else time.replace(tzinfo=UTC)) == moment
    with pytest.raises(api.NightcastError, match="it has no column more"):
        api.export(workspace.path, frame.with_columns(more=1), **destination)


@pytest.mark.parametrize(
    ("source", "view", "path", "message"),
    [
        ({}, "COPY observations TO 'x.csv'", "out.csv", "may only read"),
        ({}, "SELECT error('Broken') FROM observations", "out.csv", "Broken"),
        ({}, "observations", "sqlite://", "name the `table`"),
        ({"path": "s3://shop/in"}, "observations", "s3://shop/in/out/", "reads it"),
        ({"path": "s3://shop/in/*.csv"}, "observations", "s3://shop/in/out.csv", "reads it"),
    ],
)
def test_a_mistaken_destination_or_query_is_refused(workspace, s3, monkeypatch, source, view, path, message):
    monkeypatch.chdir(workspace.folder)
    workspace.write(daily_sales())
    workspace.ingest()
    workspace.configure(source)
    with pytest.raises(api.NightcastError, match=message):
        api.export(workspace.path, view, path)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ([{"path": "out/"}], "either `view` or `query`"),
        ([{"view": "forecasts", "path": "out.csv", "table": "x"}], "needs a database's address"),
        ([{"view": "forecasts", "path": "out.csv"}, {"view": "windows", "path": "out.csv"}], "same name or dest"),
        ([{"view": "forecasts", "path": "s3://key:word@shop/"}], "take the password out"),
    ],
)
def test_a_mistaken_output_is_refused_when_the_project_is_read(workspace, outputs, message):
    workspace.configure(outputs=outputs)
    with pytest.raises(api.NightcastError, match=message):
        ProjectFile(workspace.path)
