"""Running projects as a user would, and keeping each result until the product's source changes."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ["NIGHTCAST_DATA"]).resolve()
SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(ROOT.glob("pipeline/**/*.py"))))
WORK = ROOT / "benchmarks/.work" / SOURCE.hexdigest()[:10]

Result = dict[str, Any]


def cached(name: str, measure: Callable[[Path], Result]) -> Result:
    """What `measure` finds in an empty folder, unless it has already been run under this name."""
    folder = WORK / name
    if not (result := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result.write_text(json.dumps(measure(folder), default=float))
    return json.loads(result.read_text())


def write_project(folder: Path, **settings: Any) -> Path:
    (path := folder / "nightcast.yaml").write_text(yaml.safe_dump({"name": "benchmark"} | settings, sort_keys=False))
    return path


def run_command(project: Path) -> float:
    """The seconds that the whole process takes, from files to a published forecast."""
    started = time.monotonic()
    with (project.parent / "log.txt").open("w") as log:
        subprocess.run([Path(sys.executable).with_name("nightcast"), "run", project], stderr=log, check=True)
    return time.monotonic() - started


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)
