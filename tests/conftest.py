import os
from pathlib import Path

# Test processes run side by side, and idle math threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import pytest
from servers import PASSWORD, MariaDB, PostgreSQL, SeaweedFS
from webhook import Webhook
from workspace import Workspace


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    return Workspace(tmp_path, monkeypatch)


@pytest.fixture
def webhook(monkeypatch):
    """The messages that a server on loopback has accepted. Its address is in $HOOK."""
    with Webhook().serving() as messages:
        monkeypatch.setenv("HOOK", messages.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield messages


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL.serving() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB.serving() as server:
        yield server


@pytest.fixture(params=["postgresql", "mariadb"])
def database(request, monkeypatch):
    """Each kind of database in turn. Its password is in $WAREHOUSE."""
    monkeypatch.setenv("WAREHOUSE", PASSWORD)
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def seaweedfs():
    with SeaweedFS.serving() as server:
        yield server


@pytest.fixture
def s3(seaweedfs, monkeypatch):
    """An S3 server with the bucket `shop`, to which the environment leads."""
    for name, value in seaweedfs.environment.items():
        monkeypatch.setenv(name, value)
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return seaweedfs


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("NIGHTCAST_DATA")):
        pytest.skip("NIGHTCAST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_chronos(tmp_path_factory):
    """The folder of a Chronos-3 with random weights."""
    import torch
    from chronos import Chronos3Config, Chronos3Model, Chronos3Pipeline

    torch.manual_seed(0)
    patches = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    forecasting = patches | {"context_length": 64, "max_output_patches": 8, "quantiles": [n / 10 for n in range(1, 10)]}
    config = Chronos3Config(d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, chronos_config=forecasting)
    folder = tmp_path_factory.mktemp("chronos")
    Chronos3Pipeline(Chronos3Model(config)).save_pretrained(folder)
    return folder
