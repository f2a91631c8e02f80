"""Building a report once for several tests, and reading its page."""

import re

import polars as pl
import pytest
from workspace import Workspace

from nightcast import api

LONG_SHOP, LONG_COVARIATE = "Very_long_name_" * 6, "promotion_with_a_long_name_" * 3
DAY, SHOP = pl.col("date"), pl.col("shop")
TOO_WIDE = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.id)"


def shared(build):
    @pytest.fixture(scope="module", name=build.__name__)
    def fixture(tmp_path_factory):
        with pytest.MonkeyPatch.context() as monkeypatch:
            build(workspace := Workspace(tmp_path_factory.mktemp(build.__name__), monkeypatch), monkeypatch)
            api.report(workspace.path)
        return workspace

    return fixture


def cells(page, table):
    rows = page.locator(f"#{table} tr")
    return rows.evaluate_all("(rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()))")


def figures(*texts):
    return [float(text.replace(",", "")) for text in re.findall(r"\d[\d,]*(?:\.\d+)?", " ".join(texts))]


def as_amounts(values):
    """An amount has three digits, and all of its whole ones."""
    present = (value for value in values if value is not None)
    return [pytest.approx(value, abs=0.51 if value >= 100 else 0.051) for value in present]


def numbers(page, selector):
    return figures(page.inner_text(selector))


def trace(page, chart, name):
    return page.evaluate("([id, name]) => element(id).data.find((each) => each.name === name)", [chart, name])


def as_shown(values):
    return pytest.approx(list(values), abs=0.051)
