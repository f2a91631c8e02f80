import pytest
from workspace import daily_sales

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
