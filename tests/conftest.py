import os
from pathlib import Path

# Test processes run side by side, and idle math threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from workspace import Workspace


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    return Workspace(tmp_path, monkeypatch)


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("NIGHTCAST_DATA")):
        pytest.skip("NIGHTCAST_DATA is not set")
    return Path(folder)
