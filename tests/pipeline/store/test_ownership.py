import shutil

import duckdb
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.api import NightcastError


def test_a_store_refuses_another_project_and_says_how_to_rename_its_own(workspace):
    workspace.write(daily_sales())
    workspace.ingest()
    header = workspace.store.root / "store.json"
    workspace.configure(name="other")
    for command in (workspace.run, lambda: workspace.query("FROM observations")):
        with pytest.raises(NightcastError, match=r"belongs to the project 'test'.*`store`.*renamed.*store\.json"):
            command()
    header.write_text(header.read_text().replace('"test"', '"other"'))
    assert len(workspace.observations()) == 140


def test_a_copy_of_the_project_file_is_refused_until_it_has_its_own_store(workspace):
    workspace.night(10)
    trial, before = workspace.folder / "trial.yaml", workspace.store_content()
    trial.write_text(workspace.path.read_text().replace("seasonal_naive", "random_walk"))
    with pytest.raises(NightcastError, match=r"belongs to the project file .*nightcast\.yaml.*`store: trial-store`"):
        api.run(trial)
    assert workspace.store_content() == before
    assert api.status(workspace.path).attention == []
    trial.write_text(trial.read_text() + "store: trial-store\n")
    assert api.run(trial).published


def test_a_renamed_project_file_takes_its_store_along(workspace):
    workspace.night(10)
    workspace.path = workspace.path.rename(workspace.folder / "shops.yaml")
    assert workspace.night(11).published
    with pytest.raises(NightcastError, match=r"belongs to the project file .*shops\.yaml"):
        api.status(shutil.copy(workspace.path, workspace.folder / "nightcast.yaml"))


@pytest.mark.parametrize("command", [api.status, api.run, api.what_if, lambda path: api.read_view(path, "forecasts")])
def test_any_command_on_a_copied_project_rebuilds_its_catalog(workspace, tmp_path_factory, command):
    workspace.night(10)
    copy = shutil.copytree(workspace.folder, tmp_path_factory.mktemp("copies") / "project")
    command(copy)
    shutil.rmtree(workspace.store.root)
    with duckdb.connect(copy / "nightcast-store/catalog.duckdb", read_only=True) as client:
        assert len(client.sql("FROM latest_forecast").fetchall()) == 14


@pytest.mark.parametrize(
    ("store", "message"),
    [
        ("work", "holds other files"),
        ("shop", "holds other files"),
        (".", "holds other files"),
        ("sales.csv", "Cannot use"),
    ],
)
def test_a_path_that_is_not_a_store_is_refused_and_left_alone(workspace, store, message):
    workspace.write(daily_sales())
    workspace.write("mine", "work/cache/a/b/notes.txt")
    workspace.write('{"city": "Bonn"}', "shop/store.json")
    workspace.configure(store=store)
    before = set(workspace.folder.rglob("*"))
    with pytest.raises(NightcastError, match=f"{message}.*Set `store` to a new or empty folder"):
        workspace.run()
    assert set(workspace.folder.rglob("*")) == before
