"""What a stage is: a function whose signature names its inputs and its output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_type_hints

from ..config.project import Project
from ..core.fingerprint import fingerprint
from ..store.cache import Output
from ..store.run import Run


@dataclass(frozen=True)
class Stage:
    """One step of a run.

    Attributes:
        function: Its parameters are filled by their types: the `Run`, a `Path` to write files in, and the outputs of
            earlier stages. It returns its own output.
        asset: The Dagster asset that runs it. Quick stages share one, since each asset has a fixed cost.
        settings: The settings that it reads, beside the operating ones. It is not handed the others, so its
            fingerprint cannot miss one. Of the operating ones, `schedule` can change which rows a run sees, as
            under `known_at`. That changes the panel, and so retrains.
    """

    function: Callable[..., Output]
    asset: str
    settings: tuple[str, ...] = ()

    @cached_property
    def output(self) -> type[Output]:
        return get_type_hints(self.function)["return"]

    @cached_property
    def inputs(self) -> list[type[Output]]:
        return [kind for kind in self._parameters if issubclass(kind, Output)]

    @cached_property
    def _parameters(self) -> list[type]:
        return [kind for name, kind in get_type_hints(self.function).items() if name != "return"]

    def code_version(self, project: Project) -> str:
        return fingerprint(self.output.name, self.output.version, project.digest(self.settings))

    def fingerprint(self, project: Project, inputs: Sequence[Output]) -> str:
        """Identify the stage's work in the cache."""
        return fingerprint(self.code_version(project), [output.data_version for output in inputs])

    def made_from(self, project: Project, inputs: Sequence[Output]) -> str:
        """Fingerprint what must stay the same for an output of the stage not to be stale."""
        return fingerprint(self.code_version(project), [output.asset_version for output in inputs])

    def call(self, run: Run, inputs: Sequence[Output], folder: Path) -> Output:
        given: dict[type, object] = dict(zip(self.inputs, inputs, strict=True))
        given |= {Run: replace(run, project=run.project.limited_to(self.settings)), Path: folder}
        return self.function(*(given[kind] for kind in self._parameters))
