import tomllib
from importlib.metadata import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]


def test_no_python_is_promised_that_dagster_refuses():
    ours = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    versions = [f"3.{minor}" for minor in range(8, 30)]
    assert set(ours.filter(versions)) <= set(SpecifierSet(metadata("dagster")["Requires-Python"]).filter(versions))


def test_the_constraints_allow_the_dagster_that_the_postgres_extra_needs():
    lines = (line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#"))
    allowed = {each.name: each.specifier for each in map(Requirement, lines)}
    (pin,) = allowed["dagster-postgres"]
    _, minor, patch = pin.version.split(".")
    needed = f"1.{int(minor) - 16}.{patch}"  # Dagster's library 0.(n + 16).x pins Dagster 1.n.x.
    assert needed in allowed["dagster"]
    assert needed in allowed["dagster-webserver"]
