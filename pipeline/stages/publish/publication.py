"""A publication, and the outputs of the run that made it."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from ...core.errors import NightcastError
from ...core.fingerprint import fingerprint
from ...store.cache import AnyOutput, Output
from ...store.records import Record, RecordManifest, has_outputs, list_records
from ...store.run import Run
from ...store.store import Store
from ...store.versions import FORECASTS
from ..blend.stage import Blending
from ..candidate.stage import Candidate
from ..cleaning.output import CleanPanel
from ..ensemble.predictor import Predictor
from ..ensemble.stage import Ensemble
from ..plan import Plan
from ..screening.stage import Screening
from ..sums.stage import Sums
from ..training.stage import Training


class Publication(Output):
    """One published version of one date's forecast."""

    name = "publication"

    as_of: date
    kind: str
    number: int
    manifest: RecordManifest
    is_new: bool = False  # It is set if the run that gave this output made it.

    @classmethod
    def of(cls, record: Record, is_new: bool = False) -> Self:
        return cls(as_of=record.as_of, kind=record.kind, number=record.version, manifest=record.manifest, is_new=is_new)

    @classmethod
    def shown(cls, store: Store, through: date = date.max) -> Self:
        """Return the newest publication that the views show, up to a date."""
        if not (records := [record for record in list_records(store, FORECASTS) if record.as_of <= through]):
            raise NightcastError("Nothing has been published. Run the project first.")
        return cls.of(records[-1])

    def record(self, store: Store) -> Record:
        versions = list_records(store, FORECASTS)
        return next(record for record in versions if (record.as_of, record.version) == (self.as_of, self.number))

    @property
    def is_reusable(self) -> bool:
        return False

    @property
    def data_version(self) -> str:
        return fingerprint(self.as_of, self.number, self.manifest.fingerprint)


@dataclass(frozen=True)
class PublishedRun:
    """The outputs behind a publication. They stay as they are, whatever has run or been set since."""

    run: Run
    publication: Publication
    plan: Plan
    panel: CleanPanel
    screening: Screening
    training: Training
    blending: Blending
    ensemble: Ensemble
    candidate: Candidate

    @classmethod
    def open(cls, run: Run, publication: Publication) -> Self:
        if not has_outputs(run.store, publication.manifest):
            raise NightcastError(
                f"The models behind the forecast of {publication.as_of} are not in the cache. Run the project first."
            )

        def output(kind: type[AnyOutput]) -> AnyOutput:
            return kind.open(run.store.cache, publication.manifest.outputs[kind.name])

        data = output(Plan), output(CleanPanel), output(Screening)
        return cls(run, publication, *data, output(Training), output(Blending), output(Ensemble), output(Candidate))

    @property
    def sums(self) -> Sums:
        return Sums.open(self.run.store.cache, self.publication.manifest.outputs[Sums.name])

    @property
    def predictor(self) -> Predictor:
        return self.ensemble.predictor(self.run.project).without(self.candidate.failed)
