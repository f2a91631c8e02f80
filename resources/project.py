"""The project, as a resource."""

from functools import cached_property

import dagster as dg

from nightcast.pipeline.project.file import ProjectFile


class ProjectResource(dg.ConfigurableResource[None]):
    """The project file. Each run reads it once, when it starts."""

    path: str

    @cached_property
    def file(self) -> ProjectFile:
        return ProjectFile(self.path)
