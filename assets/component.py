"""Nightcast as a Dagster Component, so that a `defs.yaml` is enough to add a project."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from .definitions import build_definitions


class NightcastComponent(dg.Component, dg.Model, dg.Resolvable):
    """One Nightcast project: its assets, checks, jobs, schedule and sensors."""

    project: str = Field(".", description="The project file or its folder, relative to this defs.yaml.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(context.path / Path(self.project).expanduser())
