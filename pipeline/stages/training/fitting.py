"""Fitting several models side by side, each into its own entry of the cache."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.executors import CrashError, InlineExecutor
from ...core.fingerprint import derive_seed
from ...models.registry import ModelSpec, load_model, read_spec, save_model
from ...store.cache import Output, cached
from ...store.run import Run
from ..cleaning.chunk import CleanFile
from ..screening.stage import Screening
from ..warm_start import WarmStart
from ..windows import Windows
from .outcomes import Outcomes
from .placement import executor_for

logger = logging.getLogger(__name__)


class Weights(Output):
    """One fitted model, which is saved in the folder."""

    name = "weights"
    version = 4

    parent: str | None
    seed: int
    seconds: float

    @property
    def spec(self) -> ModelSpec:
        return read_spec(self.folder)


@dataclass(frozen=True)
class Fitter:
    """Fits models on the training sample, up to `back` periods before the cutoff."""

    run: Run
    windows: Windows
    screening: Screening
    warm_start: WarmStart
    back: int

    def fit_each(self, specs: Mapping[str, ModelSpec], parents: Mapping[str, str]) -> Outcomes:
        """Fit the models side by side. One that has the key of some weights in `parents` continues from those."""
        outcomes = Outcomes()
        try:
            self._fit_together(specs, parents, outcomes)
        except CrashError:
            # Only a model that crashes alone is to blame. Those that have finished are in the cache.
            for name, spec in specs.items():
                with outcomes.attempt(name, self.run.project):
                    self._fit_together({name: spec}, parents, outcomes)
        return outcomes

    def _fit_together(self, specs: Mapping[str, ModelSpec], parents: Mapping[str, str], outcomes: Outcomes) -> None:
        executor = executor_for(self.run, [spec.type for spec in specs.values()])
        portable = replace(self, run=replace(self.run, executor=InlineExecutor()))
        for outcome in executor.map(portable._attempt, specs, specs.values(), map(parents.get, specs)):
            outcomes.done |= outcome.done
            outcomes.failed |= outcome.failed

    @property
    def file(self) -> CleanFile:
        return self.windows.training_file(self.screening.kept)

    def _attempt(self, name: str, spec: ModelSpec, parent: str | None) -> Outcomes:
        project, store, outcome = self.run.project, self.run.store, Outcomes()
        if not self.back and name in self.warm_start.kept_weights:
            return Outcomes(done={name: self.warm_start.kept_weights[name]})
        seed, device = derive_seed(project.seed, name), project.device
        brief = bool(self.warm_start.parent and name in self.warm_start.parent.weights)

        def write(folder: Path) -> Weights:
            logger.info("%s %s", "Continuing" if parent else "Fitting", name)
            started, model = time.monotonic(), spec.create(device, project.folder)
            earlier = load_model(Weights.open(store.cache, parent).folder, device, project.folder) if parent else None
            model.fit(self.file.load().origin(self.back).model_history, earlier, seed, brief)
            save_model(model, spec, folder)
            return Weights(parent=parent, seed=seed, seconds=time.monotonic() - started)

        inputs = self.windows.sample, self.screening.kept, self.back, spec, seed, device, parent, brief
        with outcome.attempt(name, project):
            outcome.done[name] = cached(store, Weights, inputs, write).key
        return outcome
