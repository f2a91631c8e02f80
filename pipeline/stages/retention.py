"""The retention stage, which removes the bulky outputs of older runs."""

from datetime import date

from ..store.cache import Output, prune_cache
from ..store.records import prune_records, shown_records
from ..store.run import Run, keys_in, run_folders
from ..store.scoring import UNSCORED_PERIODS
from .publish.publication import Publication

PRUNED_VIEWS = (
    "windows",
    "backtest_forecasts",
    "forecast_paths",
    "covariate_effects",
    "cleaned_periods",
    UNSCORED_PERIODS,
)


class Retention(Output):
    """The dates that keep their tensors, weights and bulky views."""

    name = "retention"
    is_data = False

    kept: tuple[date, ...]

    @property
    def is_reusable(self) -> bool:
        return False


def prune_store(run: Run, publication: Publication) -> Retention:
    store = run.store
    runs, published = run_folders(store), shown_records(store, "forecasts")
    # The newest date may hold a candidate that the owner has yet to publish.
    kept = {*list(runs)[-run.project.keep_runs :], max(runs), max(published), run.as_of}
    wanted = set(publication.manifest.outputs.values())
    for as_of, folder in runs.items():
        if as_of in kept:
            wanted |= keys_in(folder)
        else:
            store.discard(folder)
    for as_of in kept & published.keys():
        wanted.update(published[as_of].manifest.outputs.values())
    prune_cache(store, wanted)
    for view in PRUNED_VIEWS:
        prune_records(store, view, kept)
    return Retention(kept=tuple(sorted(kept)))
