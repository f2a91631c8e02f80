"""The code location that Dagster loads: the project in NIGHTCAST_PROJECT, or else the demo."""

import os
from datetime import UTC, datetime

import dagster as dg

from nightcast.assets.definitions import build_definitions
from nightcast.pipeline.demo import DEMO_FOLDER, write_demo


@dg.definitions
def defs() -> dg.Definitions:
    if path := os.environ.get("NIGHTCAST_PROJECT"):
        return build_definitions(path)
    if not DEMO_FOLDER.exists():
        write_demo(DEMO_FOLDER, datetime.now(UTC).date())
    return build_definitions(DEMO_FOLDER)
