import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["pipeline", "resources", "assets", "api", "cli"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_loaded_by(code):
    program = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return set(loaded.stdout.split())


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    forbidden = [f"nightcast.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :]]
    forbidden += ["dagster"] * (layer in ("pipeline", "cli"))
    found = [(path, name) for path in (ROOT / layer).rglob("*.py") for name in imports(path)]
    assert [(path, name) for path, name in found if name.startswith(tuple(forbidden))] == []


def test_networks_load_without_the_table_libraries():
    files = (ROOT / "pipeline/models/networks").glob("[a-z]*.py")
    loaded = modules_loaded_by("; ".join(f"import nightcast.pipeline.models.networks.{path.stem}" for path in files))
    assert not loaded & {"dagster", "duckdb", "pandas", "polars", "pyarrow", "scipy", "yaml"}


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli.main", {"dagster", "duckdb", "numpy", "polars", "torch"}),
        ("api", {"dagster", "scipy", "torch"}),
        ("assets.definitions", {"matplotlib", "torch"}),
    ],
)
def test_entry_points_do_not_import_what_they_do_not_need(module, heavy):
    assert not modules_loaded_by(f"import nightcast.{module}") & heavy


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("__init__.py")]
    assert sorted(listed) == sorted(".".join(["nightcast", *folder.parts]) for folder in folders)
