import json
from datetime import time, timedelta

import pytest
from workspace import SALES

from nightcast.api import NightcastError
from nightcast.pipeline.config.file import ProjectFile


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizn": 3}, "unknown key 'horizn'. Did you mean 'horizon'"),
        ({"source": {"knwon": ["promo"]}}, "sources > 1: unknown key 'knwon'. Did you mean 'known'"),
        ({"horizon": None}, "horizon: this key is required"),
        ({"frequency": "fortnight"}, "'fortnight' is not a frequency"),
        ({"models": ["deapar"]}, "Did you mean 'deepar'"),
        ({"models": []}, "models: name at least one model"),
        ({"schedule": "2am"}, "schedule: '2am' is not a time of day"),
        ({"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        ({"quantiles": [10, 50]}, "quantiles > 1: Input should be less than 1"),
        ({"source": {"known": ["sales"]}}, "'sales' is listed twice"),
        ({"source": {"target": [], "known": ["promo"]}}, "no source names a target"),
        ({"sources": [SALES, {"path": "x.csv", "id": "region", "static": "size"}]}, "series are identified by"),
        ({"screening": {"keep": ["prmo"]}, "source": {"known": "promo"}}, "Did you mean 'promo'"),
    ],
)
def test_a_mistake_is_named_with_its_place(workspace, settings, message):
    workspace.configure(**settings)
    with pytest.raises(NightcastError, match=message):
        ProjectFile(workspace.path)


def test_a_mistaken_model_setting_stops_the_run_before_it_starts(workspace):
    workspace.configure(models={"big": {"type": "deepar", "settings": {"hiden": 80}}})
    with pytest.raises(NightcastError, match=r"models > big > unknown key 'hiden'. Did you mean 'hidden'"):
        workspace.run()


def test_yaml_does_not_turn_names_and_times_into_other_types(workspace):
    workspace.path.write_text(
        "name: 2024\nfrequency: D\nhorizon: 1\nschedule: 14:30\nsettles_after: 6h\n"
        "sources: [{path: a.csv, id: no, time: on, target: 2020}]"
    )
    project = ProjectFile(workspace.path).project
    assert (project.name, project.lead.columns) == ("2024", ("no", "on", "2020"))
    assert (project.schedule, project.settles_after) == (time(14, 30), timedelta(hours=6))


def test_a_key_left_empty_takes_its_default_and_an_hour_needs_no_leading_zero(workspace):
    workspace.path.write_text(
        "name: a\nfrequency: D\nhorizon: 1\nschedule: 3:00\nmodels:\n"
        "sources:\n- path: a.csv\n  time: date\n  target: sales\n  known:\n"
    )
    project = ProjectFile(workspace.path).project
    assert (project.models, project.lead.known, project.schedule) == (None, (), time(3))


def test_replenishment_with_default_terms_is_serialized_without_warnings(workspace):
    stock = {"path": "stock.csv", "quantity": "on_hand"}
    workspace.configure(replenishment={"stock": stock, "lead_time": 2, "service_level": 0.9})
    text = ProjectFile(workspace.path).project.model_dump_json(warnings="error")
    terms = json.loads(text)["replenishment"]
    assert (terms["review_period"], terms["pack_size"], terms["minimum_order"]) == (1, 1, 0)


def test_a_repeated_key_is_refused_by_line(workspace):
    workspace.path.write_text("horizon: 1\n" + workspace.path.read_text())
    with pytest.raises(NightcastError, match="line 4 repeats the key 'horizon'"):
        ProjectFile(workspace.path)
