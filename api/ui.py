"""Serving the Dagster UI and daemon for a project."""

import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress

import yaml

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.store.snapshots import newest_snapshot
from ..pipeline.store.store import Store
from .instance import LOCATION, dagster_home
from .running import ProjectPath, ingest_now

SECONDS_TO_STOP = 20
logger = logging.getLogger(__name__)


def ui(project: ProjectPath, host: str = "127.0.0.1", port: int = 3000) -> None:
    """Serve until interrupted, with the nightly schedule on. The UI has no login.

    Args:
        project: The project file, or its folder.
        host: The address to listen on.
        port: The port to listen on.
    """
    file = ProjectFile(project)
    if not newest_snapshot(Store.of(file)):
        ingest_now(file)  # the data decides which dates can be backfilled
    home = dagster_home(file)
    location = {"module_name": "nightcast.assets.location", "location_name": LOCATION}
    (home / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}), "utf-8")
    logger.info("Starting the UI at http://%s:%d. Press Ctrl-C to stop it.", host, port)
    server = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "--host", host, "--port", str(port), "--log-level", "warning"],
        cwd=home,
        env=os.environ | {"DAGSTER_HOME": str(home), "NIGHTCAST_PROJECT": str(file.path), "PYTHONWARNINGS": "ignore"},
        start_new_session=True,  # its children outlive a signal to it alone, so they are stopped as a group
    )
    try:
        if server.wait():
            raise NightcastError(f"The UI stopped with an error. If port {port} is taken, choose another with --port.")
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(server.pid, signal.SIGTERM)
            server.wait(SECONDS_TO_STOP)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
