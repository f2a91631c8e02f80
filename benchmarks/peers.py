"""Installing each peer into an environment of its own, and running it there."""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench import ROOT, Result, measure

TORCH = f"torch=={version('torch').partition('+')[0]}"  # This is the release that Nightcast runs on.
REQUIREMENTS = {
    "autogluon": [TORCH, "autogluon.timeseries==1.6.3"],
    "gluonts": [TORCH, "gluonts[torch]==0.17.*"],
    "mlforecast": ["lightgbm", "mlforecast==1.1.*"],
    "neuralforecast": [TORCH, "neuralforecast==3.3.*"],
}


def environment(peer: str) -> Path:
    """Its interpreter. A GPU host may have the peer already."""
    if find_spec(peer):
        return Path(sys.executable)
    folder = ROOT / "benchmarks/.work/peers" / peer
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "pyarrow", *REQUIREMENTS[peer]], check=True)
        (folder / "installed").touch()
    return python


def run_peer(peer: str, task: Path, cutoffs: Sequence[Path], output: Path, **options: Any) -> Result:
    """The peer writes `<number>.parquet` for each cutoff's folder. Its time ends when the first is stored."""
    script = ROOT / f"benchmarks/peer_scripts/run_{peer}.py"
    command = [environment(peer), script, task, json.dumps(options), output, *cutoffs]
    cost = measure(command, output)
    return cost | {
        "seconds": (output / "0.parquet").stat().st_mtime - cost["started"],
        "training seconds": float((output / "training-seconds.txt").read_text()),
    }
