"""Reading a project from its YAML file."""

import os
from pathlib import Path

import yaml
from pydantic import ValidationError

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.settings import first_problem

DEFAULT_NAME = "nightcast.yaml"


class ProjectFile:
    """A validated project, and the place that its paths are relative to."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = Path(path, DEFAULT_NAME) if Path(path).is_dir() else Path(path)
        self.path = given.resolve()
        try:
            with given.open("rb") as stream:
                # BaseLoader keeps scalars as text, so a column named `no` or `2024` stays a name.
                self.project = Project.model_validate(yaml.load(stream, yaml.BaseLoader))
        except OSError as error:
            raise NightcastError(f"Cannot read the project file {given}: {error.strerror}.") from None
        except yaml.YAMLError as error:
            raise NightcastError(f"{given} is not valid YAML: {' '.join(str(error).split())}") from None
        except ValidationError as error:
            raise NightcastError(f"{given}: {first_problem(error)}") from None

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def store_root(self) -> Path:
        return (self.folder / self.project.store.expanduser()).resolve()
