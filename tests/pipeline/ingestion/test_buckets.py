import sys
from datetime import date, timedelta

import pytest
import s3fs
from servers import ACCESS_KEY
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.ingestion.arrivals import ingested_state, state_of_files
from nightcast.pipeline.ingestion.buckets import list_objects


def day(number, sales=1):
    return f"shop,date,sales\na,{date(2024, 3, 1) + timedelta(number)},{sales}\n".encode()


@pytest.fixture
def fetched(monkeypatch):
    """The keys of the objects that have been downloaded."""
    keys, get_file = [], s3fs.S3FileSystem._get_file

    async def recording(self, key, *arguments, **options):
        keys.append(key)
        return await get_file(self, key, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_get_file", recording)
    return keys


@pytest.mark.parametrize("pattern", ["", "/", "/*.csv"])
def test_only_new_and_changed_objects_are_downloaded(workspace, s3, fetched, tmp_path, pattern):
    prefix = f"shop/{tmp_path.name}"
    s3.client.pipe({f"{prefix}/{n}.csv": day(n) for n in range(3)} | {f"{prefix}/_SUCCESS": b""})
    workspace.configure({"path": f"s3://{prefix}{pattern}", "aggregate": "sum"})
    assert [row[-1] for row in workspace.observations()] == [1, 1, 1]
    file = ProjectFile(workspace.path)
    assert state_of_files(file) == ingested_state(file)
    assert len(fetched) == 3
    fetched.clear()
    s3.client.pipe({f"{prefix}/1.csv": day(1, 7), f"{prefix}/3.csv": day(3)})
    assert state_of_files(file) != ingested_state(file)
    assert [row[-1] for row in workspace.observations()] == [1, 7, 1, 1]
    assert sorted(fetched) == [f"{prefix}/1.csv", f"{prefix}/3.csv"]
    assert len(list(workspace.store.downloads.iterdir())) == 4


def test_planning_tables_are_read_from_a_bucket_and_downloaded_only_when_they_change(workspace, s3, fetched):
    tables = {
        "overrides.csv": b"from,to,set,reason\n2024-03-11,2024-03-11,50,Fair\n",
        "stock.csv": b"shop,units\na,15\n",
        "due/1.csv": b"shop,arrives,units\na,2024-03-11,7\n",
    }
    s3.client.pipe({f"shop/plans/{name}": content for name, content in tables.items()})
    replenishment = {
        "stock": {"path": "s3://shop/plans/stock.csv", "quantity": "units"},
        "open_orders": {"path": "s3://shop/plans/due/", "time": "arrives", "quantity": "units"},
        "lead_time": 1,
        "service_level": 0.9,
    }
    workspace.write(daily_sales(shops=["a"]).with_columns(sales=10))
    workspace.configure(overrides="s3://shop/plans/overrides.csv", replenishment=replenishment)
    workspace.stages()
    assert workspace.value("SELECT quantity FROM orders") == 50 - (15 - 10) - 7
    fetched.clear()
    assert not workspace.stages().published
    s3.client.pipe("shop/plans/stock.csv", b"shop,units\na,25\n")
    assert workspace.stages().published
    assert workspace.value("SELECT quantity FROM orders") == 50 - (25 - 10) - 7
    assert fetched == ["shop/plans/stock.csv"]
    assert len(list(workspace.store.downloads.iterdir())) == 3


def test_a_missing_planning_table_fails_the_run_but_not_the_ingestion(workspace, s3):
    workspace.write(daily_sales())
    workspace.configure(overrides="s3://shop/none.csv")
    assert len(workspace.observations()) == 140
    with pytest.raises(api.NightcastError, match=r"No data file found at s3://shop/none\.csv"):
        workspace.stages()


def test_a_calendar_in_a_bucket_is_read_watched_and_kept_from_exports(workspace, s3):
    workspace.write("shop,date,sales\na,d_1,1\n")
    workspace.configure({"calendar": {"path": "s3://shop/days.csv", "code": "d", "time": "date"}})
    s3.client.pipe("shop/days.csv", b"d,date\nd_1,2024-03-01\n")
    workspace.ingest()
    assert workspace.value("SELECT day(timestamp) FROM observations") == 1
    s3.client.pipe("shop/days.csv", b"d,date\nd_1,2024-03-02\n")
    file = ProjectFile(workspace.path)
    assert state_of_files(file) != ingested_state(file)
    with pytest.raises(api.NightcastError, match="Export to another place"):
        api.export(workspace.path, "observations", "s3://shop/days.csv")


def test_a_listing_goes_past_its_first_page(s3):
    s3.client.pipe({f"shop/many/{n}.csv": b"" for n in range(1050)}, batch_size=4)
    assert len(list_objects("s3://shop/many")) == len(list_objects("s3://shop/many/*.csv")) == 1050


def test_init_reads_a_prefix_and_keeps_it_as_the_path(workspace, s3):
    for (shop,), rows in daily_sales().group_by("shop"):
        s3.client.pipe(f"shop/first/{shop}.csv", rows.write_csv().encode())
    drafted = api.init("s3://shop/first/", workspace.path, force=True)
    assert ProjectFile(drafted).project.lead.path == "s3://shop/first/"
    assert len(workspace.observations()) == 140


def test_a_mistake_in_an_object_is_placed_by_its_address(workspace, s3):
    s3.client.pipe("shop/bad.csv", day(0) + b"a,2024-03-02,lots\n")
    workspace.configure({"path": "s3://shop/bad.csv"})
    with pytest.raises(api.NightcastError, match=r"s3://shop/bad\.csv.*lots"):
        workspace.ingest()


@pytest.mark.parametrize("path", ["s3://shop/none.csv", "s3://shop/none/*.csv", "s3://no-such-bucket/*.csv"])
def test_an_address_with_nothing_at_it_is_named(workspace, s3, path):
    workspace.configure({"path": path})
    with pytest.raises(api.NightcastError, match="No data file found at s3://"):
        workspace.ingest()


@pytest.mark.parametrize("path", ["s3://shop/probe", "s3://shop/*.csv"])
def test_wrong_credentials_are_refused_without_being_shown(workspace, s3, monkeypatch, path):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-word")
    workspace.configure({"path": path})
    with pytest.raises(api.NightcastError, match="Cannot read s3://shop") as refusal:
        workspace.ingest()
    assert "wrong-word" not in str(refusal.value)
    assert ACCESS_KEY not in str(refusal.value)


def test_a_missing_extra_gives_its_install_command(workspace, s3, monkeypatch):
    import fsspec

    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules[fsspec.get_filesystem_class.__module__]._registry, "s3", raising=False)
    workspace.configure({"path": "s3://shop/probe"})
    with pytest.raises(api.NightcastError, match=r"pip install '\.\[s3\]'"):
        workspace.ingest()
