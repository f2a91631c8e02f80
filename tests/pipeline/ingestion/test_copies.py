import zipfile

import pytest

ROWS = "shop,date,sales\na,2024-01-01,5\n"
ROWS_WITHOUT_ID = "date,sales\n2024-01-01,5\n"


def totals(workspace):
    return [(shop, sales) for shop, _, sales in workspace.observations()]


@pytest.mark.parametrize("settings", [{}, {"aggregate": "sum"}])
@pytest.mark.parametrize("copy", ["in/sales (1).csv", "in/export=2/sales.csv"])
def test_a_copy_is_named_and_counted_once_until_only_it_is_left(workspace, caplog, settings, copy):
    workspace.configure({"path": "in"} | settings)
    workspace.write(ROWS, "in/sales.csv")
    workspace.write(ROWS, copy)
    assert totals(workspace) == [("a", 5)]
    assert f"{copy} has the same content as in/sales.csv" in caplog.text
    (workspace.folder / "in/sales.csv").unlink()
    assert totals(workspace) == [("a", 5)]


def test_a_copy_that_is_then_edited_counts(workspace):
    workspace.configure({"path": "in", "aggregate": "sum"})
    for name in "12":
        workspace.write(ROWS, f"in/{name}.csv")
        assert totals(workspace) == [("a", 5)]
    workspace.write(ROWS.replace("5", "2"), "in/2.csv")
    assert totals(workspace) == [("a", 7)]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"file_id": "shop"}, ["a (1).csv", "a.csv", "b.csv", "b - Copy.csv"]),
        ({}, ["shop=a/0.csv", "shop=b/0.csv", "shop=b/1.csv"]),
    ],
)
def test_equal_files_are_no_copies_if_their_paths_give_other_ids(workspace, settings, names):
    workspace.configure({"path": "in", "aggregate": "sum"} | settings)
    for name in names:
        workspace.write(ROWS_WITHOUT_ID, f"in/{name}")
    assert totals(workspace) == [("a", 5), ("b", 5)]


def test_copies_of_an_archive_and_within_it_count_once(workspace):
    workspace.configure({"path": "*.zip", "aggregate": "sum", "file_id": "shop"})
    with zipfile.ZipFile(workspace.folder / "all.zip", "w") as archive:
        for name in ("a.csv", "a (1).csv", "b.csv"):
            archive.writestr(name, ROWS_WITHOUT_ID)
    workspace.write((workspace.folder / "all.zip").read_bytes(), "backup.zip")
    assert totals(workspace) == [("a", 5), ("b", 5)]
