"""What a change of settings makes a run do again."""

from dataclasses import replace

import pytest
from workspace import TINY_DEEPAR, sales_before

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.stages.graph import STAGE_OF, STAGES
from nightcast.pipeline.stages.training.stage import Training
from nightcast.pipeline.stages.windows import Windows

MODELS = TINY_DEEPAR | {"seasonal_naive": {}}


def fitted(workspace):
    return {folder.name for folder in (workspace.store.cache / "weights").iterdir()}


def test_each_stage_comes_after_those_whose_outputs_it_reads():
    assert all(STAGES.index(STAGE_OF[kind]) < STAGES.index(stage) for stage in STAGES for kind in stage.inputs)


@pytest.mark.parametrize("day", [11, 12], ids=["that day", "the next day"])
@pytest.mark.parametrize(
    ("setting", "publishes"),
    [({"schedule": "05:00"}, False), ({"quantiles": [0.2]}, True), ({"totals": "all"}, True), ({"lags": 5}, True)],
    ids=str,
)
def test_a_setting_that_no_model_reads_trains_nothing_and_leaves_the_report_working(workspace, setting, publishes, day):
    workspace.configure(models=MODELS)
    workspace.night(10), workspace.night(11)
    weights, means = fitted(workspace), "SELECT mean FROM latest_forecast ORDER BY shop, timestamp"
    before = workspace.query(means)
    workspace.configure(models=MODELS, **setting)
    assert api.what_if(workspace.path).table["mean"].equals(before["mean"])
    assert api.report(workspace.path).exists()
    assert workspace.night(day, sales_before(11)).published == publishes
    assert fitted(workspace) <= weights
    assert workspace.query(means).equals(before)
    assert not workspace.night(13, sales_before(11)).published


def test_new_quantiles_do_not_keep_the_next_night_from_starting_warm(workspace):
    workspace.configure(models=MODELS)
    workspace.night(10)
    tested = workspace.outputs()[Training].done
    workspace.configure(models=MODELS, quantiles=[0.2], totals="all", schedule="01:00", lags=4)
    workspace.night(11)
    assert workspace.outputs()[Training].done == tested


def test_a_setting_that_is_written_out_at_its_default_changes_no_fingerprint(workspace):
    before = ProjectFile(workspace.path).project.digest()
    workspace.configure({"mode": "full"}, seed=0, screening={"correlation": 0.7})
    assert ProjectFile(workspace.path).project.digest() == before


def test_a_stage_cannot_read_a_setting_that_its_fingerprint_does_not_cover(workspace):
    workspace.night(10)
    forgetful = replace(STAGE_OF[Windows], settings=("lags",))
    workspace.configure(lags=2)
    with pytest.raises(AttributeError, match="sampled_series"):
        workspace.outputs().execute(forgetful)


def test_a_stage_refuses_an_input_that_is_stale_and_names_its_asset(workspace):
    workspace.night(10)
    workspace.configure(screening={"correlation": 0.5})
    with pytest.raises(api.NightcastError, match="`screening` is missing or out of date for 2024-03-10"):
        workspace.outputs().execute(STAGE_OF[Training])
