import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["pipeline", "resources", "assets", "api", "cli"]


def modules_loaded_by(code):
    program = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return set(loaded.stdout.split())


def test_the_source_imports_itself_by_relative_paths_that_editors_can_follow():
    files = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))
    assert [path for path in files if re.search(r"^ *(from|import) nightcast", path.read_text(), re.MULTILINE)] == []


def test_networks_load_without_the_table_libraries():
    files = (ROOT / "pipeline/models/networks").glob("[a-z]*.py")
    loaded = modules_loaded_by("; ".join(f"import nightcast.pipeline.models.networks.{path.stem}" for path in files))
    assert not loaded & {"dagster", "duckdb", "pandas", "polars", "pyarrow", "scipy", "yaml"}


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli.main", {"dagster", "duckdb", "numpy", "polars", "torch"}),
        ("api", {"dagster", "scipy", "torch"}),
        ("assets.definitions", {"scipy", "torch"}),
    ],
)
def test_entry_points_do_not_import_what_they_do_not_need(module, heavy):
    assert not modules_loaded_by(f"import nightcast.{module}") & heavy


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("__init__.py")]
    assert sorted(listed) == sorted(".".join(["nightcast", *folder.parts]) for folder in folders)
