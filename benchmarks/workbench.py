"""Running projects as a user would, and keeping each result until the product's source changes."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ["NIGHTCAST_DATA"]).resolve()
SOURCE_FILES = sorted([*ROOT.glob("pipeline/**/*.py"), *ROOT.glob("pipeline/**/*.safetensors")])
SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCE_FILES))
WORK = ROOT / "benchmarks/.work" / SOURCE.hexdigest()[:10]
NIGHTCAST = Path(sys.executable).with_name("nightcast")
SECONDS_BETWEEN_SAMPLES = 0.2

Result = dict[str, Any]


def cached(name: str, work: Callable[[Path], Result]) -> Result:
    """What `work` finds in an empty folder, unless it has already been run under this name."""
    folder = WORK / name
    if not (result := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result.write_text(json.dumps(work(folder), default=float))
    return json.loads(result.read_text())


def write_project(folder: Path, **settings: Any) -> Path:
    (path := folder / "nightcast.yaml").write_text(yaml.safe_dump({"name": "benchmark"} | settings, sort_keys=False))
    return path


def measure(command: Sequence[str | Path], folder: Path, check: bool = True) -> Result:
    """The time of a whole process, and the peak of its and its children's resident memory added together."""
    started, peak = time.time(), 0
    with (folder / "log.txt").open("w") as log, ThreadPoolExecutor(1) as waiter:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        ended = waiter.submit(lambda: (process.wait(), time.time())[1])
        while wait([ended], SECONDS_BETWEEN_SAMPLES).not_done:
            with suppress(psutil.NoSuchProcess):
                family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
    if check and process.returncode:
        print((folder / "log.txt").read_text(), file=sys.stderr)
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"started": started, "seconds": ended.result() - started, "GiB": peak / 2**30}


def run_command(project: Path) -> float:
    """The seconds from files to a published forecast."""
    return measure([NIGHTCAST, "run", project], project.parent)["seconds"]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)
