"""The project, as a resource."""

from functools import cached_property

import dagster as dg

from ..pipeline.config.file import ProjectFile


class ProjectResource(dg.ConfigurableResource[None]):
    """The project file. Each run reads it once, when it starts."""

    path: str

    @cached_property
    def file(self) -> ProjectFile:
        return ProjectFile(self.path)
