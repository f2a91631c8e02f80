"""Reading a project from its YAML file."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ..core.errors import NightcastError
from ..core.settings import first_problem
from .project import Project

DEFAULT_NAME = "nightcast.yaml"


class _TextLoader(yaml.BaseLoader):
    """Keeps scalars as text, so a column named `no` or `2024` stays a name, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'. Remove one.")
        return super().construct_mapping(node, deep)


def project_path(path: str | os.PathLike[str]) -> Path:
    return Path(path, DEFAULT_NAME) if Path(path).is_dir() else Path(path)


class ProjectFile:
    """A validated project, and the place that its paths are relative to."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = project_path(path)
        self.path = given.resolve()
        try:
            with given.open("rb") as stream:
                self.project = Project.model_validate(yaml.load(stream, _TextLoader), context=self.folder)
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

    @property
    def run_history(self) -> Path:
        """Beside the store and not in it, so that a run that fails leaves the store as it was."""
        return self.store_root.with_name(f"{self.store_root.name}-dagster")
