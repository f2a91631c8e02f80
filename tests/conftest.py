import os
from pathlib import Path

# Test processes run side by side, and idle math threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import pytest
from series import save_tiny_chronos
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
    return save_tiny_chronos(tmp_path_factory.mktemp("chronos"))
