"""One damaged file costs no night."""

import os
import shutil
from pathlib import Path

import pytest
from workspace import sales_before

from nightcast import api


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 1])


def cut_short_and_keep_the_time(path):
    before = path.stat()
    cut_short(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def overwrite_the_start(path):
    path.write_bytes(b"\xff" * 200 + path.read_bytes()[200:])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("records/forecasts/2024-03-10_live_1.parquet", cut_short),
        ("records/yardsticks/2024-03-10_live_1.parquet", overwrite_the_start),
        ("records/yardsticks/2024-03-10_live_1.parquet", cut_short_and_keep_the_time),
        ("records/windows/2024-03-10_live_1.parquet", cut_short),
        ("dates/2024-03-10/warm-start-1.json", cut_short),
        ("dates/2024-03-10/checks-live.json", overwrite_the_start),
    ],
)
def test_a_file_that_cannot_be_rebuilt_is_named_until_it_is_dealt_with(workspace, name, damage):
    workspace.night(10)
    damage(workspace.store.root / name)
    api.status(workspace.path)
    assert workspace.night(11).published
    (sentence,) = api.status(workspace.path).attention
    assert sentence.startswith(f"{workspace.store.root / name} is damaged")
    Path(sentence.rpartition("delete ")[2].removesuffix(".")).unlink()
    assert api.status(workspace.path).attention == []


def test_a_damaged_warm_start_state_of_the_first_release_is_named(workspace):
    shutil.copytree(Path(__file__).parents[2] / "stores/1", workspace.folder / "nightcast-store")
    workspace.configure({"path": "in", "mode": "upsert", "past": "promo"})
    cut_short(workspace.store.dates / "2024-03-11/heritage.json")
    assert workspace.night(12, sales_before(12).filter(sales_before(12)["date"].dt.day() == 11), "in/3.csv").published
    assert "heritage.json is damaged" in api.status(workspace.path).attention[0]


@pytest.mark.parametrize("damage", [cut_short, overwrite_the_start])
def test_a_damaged_catalog_is_rebuilt(workspace, damage):
    workspace.night(10)
    damage(workspace.store.catalog)
    assert workspace.value("SELECT count(*) FROM latest_forecast") == 14
    assert api.status(workspace.path).attention == []


@pytest.mark.parametrize(
    ("pattern", "day"), [("weights/*/summary.json", 11), ("*/*/*.parquet", 10), ("*/*/manifest.json", 11)]
)
def test_damaged_outputs_are_made_again(workspace, pattern, day):
    workspace.night(10)
    for path in [*workspace.store.cache.glob(pattern), workspace.store.dates / "2024-03-10/run/panel.output"]:
        overwrite_the_start(path)
    with pytest.raises(api.NightcastError, match="Run the project first"):
        api.what_if(workspace.path)
    workspace.night(day)
    assert len(api.what_if(workspace.path).table) == 14
    assert api.status(workspace.path).attention == []
