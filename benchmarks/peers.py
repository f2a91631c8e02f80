"""Installing each peer into an environment of its own, and running it there."""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench import DATA, ROOT, Result, measure

REQUIREMENTS = {
    "autogluon": "autogluon.timeseries==1.6.3",
    "gluonts": "gluonts[torch]==0.17.*",
    "neuralforecast": "neuralforecast==3.3.*",
}


def environment(peer: str) -> Path:
    """Its interpreter, with the release of torch that Nightcast runs on. A GPU host may have the peer already."""
    if find_spec(peer):
        return Path(sys.executable)
    folder = ROOT / "benchmarks/.work/peers" / peer
    python, torch = folder / "bin/python", f"torch=={version('torch').partition('+')[0]}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", torch, "pyarrow", REQUIREMENTS[peer]], check=True)
        (folder / "installed").touch()
    return python


def run_peer(peer: str, task: str, cutoffs: Sequence[Path], output: Path, **options: Any) -> Result:
    """The peer writes `<number>.parquet` for each cutoff's folder. Its time ends when the first is stored."""
    script = ROOT / f"benchmarks/peer_scripts/run_{peer}.py"
    command = [environment(peer), script, DATA / "tasks" / task, json.dumps(options), output, *cutoffs]
    cost = measure(command, output)
    return cost | {
        "seconds": (output / "0.parquet").stat().st_mtime - cost["started"],
        "training seconds": float((output / "training-seconds.txt").read_text()),
    }
