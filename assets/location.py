"""The code location that Dagster loads: the project in NIGHTCAST_PROJECT, or else the demo."""

import os
from datetime import UTC, datetime

import dagster as dg

from ..pipeline.scaffold.demo import DEMO_FOLDER, write_demo
from .definitions import build_definitions


@dg.definitions
def defs() -> dg.Definitions:
    path = os.environ.get("NIGHTCAST_PROJECT")
    if not path and not DEMO_FOLDER.exists():
        write_demo(DEMO_FOLDER, datetime.now(UTC).date())
    # This executor serves the runs and backfills that the UI starts from an asset's page.
    return dg.Definitions.merge(build_definitions(path or DEMO_FOLDER), dg.Definitions(executor=dg.in_process_executor))
