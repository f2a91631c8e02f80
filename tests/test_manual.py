"""The manual's commands are run, and its tables of settings are checked against the code."""

import json
import re
import shlex
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from workspace import daily_sales

from nightcast.cli.main import main
from nightcast.pipeline.config.cleaning import CleaningSettings
from nightcast.pipeline.config.destination import OutputSpec
from nightcast.pipeline.config.planning import Replenishment
from nightcast.pipeline.config.project import Project
from nightcast.pipeline.config.screening import ScreeningSettings
from nightcast.pipeline.config.source import Source
from nightcast.pipeline.models.registry import MODEL_TYPES, ModelSpec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nightcast ")]


@pytest.mark.parametrize(
    ("heading", "settings"),
    [
        ("Project", Project),
        ("Sources", Source),
        ("Screening", ScreeningSettings),
        ("Cleaning", CleaningSettings),
        ("Replenishment", Replenishment),
        ("Outputs", OutputSpec),
    ],
)
def test_the_settings_page_has_every_key_with_its_default(heading, settings):
    page = (ROOT / "docs/settings.md").read_text()
    section = re.search(rf"^## {heading}\n(.*?)^## ", page, re.DOTALL | re.MULTILINE)[1]
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", section, re.MULTILINE))
    assert rows.keys() == settings.model_fields.keys()
    for key, field in settings.model_fields.items():
        assert (rows[key].strip() == "required") == field.is_required()
        if isinstance(field.default, bool | int | float | str):
            written = rows[key].strip().strip("`")
            assert (written if isinstance(field.default, str) else json.loads(written)) == field.default


def test_the_models_page_names_every_type_and_setting():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/models.md").read_text()))
    assert {
        key for name in MODEL_TYPES for key in (name, *ModelSpec(type=name).create().settings_type.model_fields)
    } <= named


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for name, *arguments in commands(page):
        main.commands[name].make_parser(main.make_context("nightcast", [name])).parse_args(arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_tutorial_runs_from_start_to_end(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.path.unlink()
    table = daily_sales("2024-03-23", 84, ["Harbour", "Station"]).rename({"promo": "promotion"})
    workspace.write(table.with_columns(pl.when(pl.col("date") < date(2024, 3, 10)).then("sales")))
    page = ROOT / "docs/tutorial.md"
    for arguments in (line for line in commands(page) if line[0] != "ui"):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if arguments[0] == "init":
            assert blocks(page, "yaml")[0] in workspace.path.read_text()
            workspace.path.write_text(workspace.path.read_text() + blocks(page, "yaml")[1] + "effort: fast\n")
    exec(blocks(page, "python")[0], names := {})
    assert len(names["forecast"]) == 2 * 14
    assert (workspace.folder / "report.html").exists()
