"""Serving the Dagster UI and daemon for a project."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import yaml

from ..pipeline.config.fallback import last_valid
from ..pipeline.config.file import ProjectFile
from ..pipeline.config.project import Project
from ..pipeline.core.errors import NightcastError
from ..pipeline.store.catalog import repair_catalog
from ..pipeline.store.snapshots import newest_snapshot
from ..pipeline.store.store import Store
from .instance import LOCATION, dagster_home
from .running import ProjectPath, ingest_now

SECONDS_BETWEEN_LOOKS = 2
SECONDS_TO_RELOAD = 180
SECONDS_TO_STOP = 20
logger = logging.getLogger(__name__)


def ui(project: ProjectPath, host: str = "127.0.0.1", port: int = 3000) -> None:
    """Serve until interrupted, with the nightly schedule on. The UI has no login.

    Args:
        project: The project file, or its folder.
        host: The address to listen on.
        port: The port to listen on.
    """
    from ..assets.monitor import review_runs  # Dagster is slow to import.
    from .execution import open_instance

    file = last_valid(project)  # After a reboot, a typo must not keep the schedule and the alarm from starting.
    if not newest_snapshot(Store.of(file)):
        ingest_now(file)  # The data decides which dates can be backfilled.
    repair_catalog(Store.of(file))
    home = dagster_home(file)
    location = {"module_name": "nightcast.assets.location", "location_name": LOCATION}
    (home / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}), "utf-8")
    logger.info("Starting the UI at http://%s:%d. Press Ctrl-C to stop it.", host, port)
    server = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "--host", host, "--port", str(port), "--log-level", "warning"],
        cwd=home,
        env=os.environ | {"DAGSTER_HOME": str(home), "NIGHTCAST_PROJECT": str(file.path), "PYTHONWARNINGS": "ignore"},
        start_new_session=True,  # Its children outlive a signal to it alone, so they are stopped as a group.
    )
    try:
        if _serve(server, file.path, file.project, host, port):
            raise NightcastError(f"The UI stopped with an error. If port {port} is taken, choose another with --port.")
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(server.pid, signal.SIGTERM)
            server.wait(SECONDS_TO_STOP)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        with open_instance(file) as instance:  # The daemon is gone, and cannot report a run that stopped with it.
            review_runs(instance, last_valid(file.path))


def _serve(server: subprocess.Popen[bytes], path: Path, loaded: Project, host: str, port: int) -> int:
    """Reload the definitions whenever the project's settings change, and return the server's exit code."""
    told = None
    while server.poll() is None:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        if (mistake := _mistake_in(path)) and mistake != told:
            logger.warning("%s Runs will fail until it is corrected.", mistake)
        told = mistake
        # An editor may be saving the file, or the server may not be listening yet. The next look tries again.
        with suppress(NightcastError, OSError, HTTPException):
            if (project := last_valid(path).project) != loaded:
                _reload(host, port)
                loaded = project
                logger.info("Reloaded %s", path.name)
    return server.returncode


def _mistake_in(path: Path) -> str | None:
    try:
        ProjectFile(path)
    except NightcastError as mistake:
        return str(mistake)
    return None


def _reload(host: str, port: int) -> None:
    query = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'
    with closing(HTTPConnection(host, port, timeout=SECONDS_TO_RELOAD)) as connection:
        connection.request("POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"})
        connection.getresponse().read()
