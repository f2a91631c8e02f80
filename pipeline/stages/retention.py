"""The retention stage, which removes the bulky outputs of older runs."""

from datetime import date

from ..store.cache import Output, prune_cache
from ..store.catalog import update_catalog
from ..store.records import list_records, prune_records, records_of, shown_publications
from ..store.run import Run, keys_in, run_folders
from ..store.scoring import UNSCORED_PERIODS
from ..store.versions import FORECASTS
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
    runs, published = run_folders(store), shown_publications(store)
    # The newest date may hold a candidate that the owner has yet to publish.
    kept = {*list(runs)[-run.project.keep_runs :], max(runs), max(published), run.as_of}
    wanted = set(publication.manifest.outputs.values())
    for as_of, folder in runs.items():
        if as_of in kept:
            wanted |= keys_in(folder)
        else:
            store.discard(folder)
    # The versions before the shown one stay whole too, so that the owner can go back to them.
    forecasts, versions = list_records(store, FORECASTS), []
    for as_of in kept:
        versions += [forecast for forecast in forecasts if forecast.as_of == as_of][-run.project.keep_runs :]
    prune_cache(store, wanted.union(*(forecast.manifest.outputs.values() for forecast in versions)))
    records = {record for forecast in versions for record in records_of(store, forecast).values()}
    for view in PRUNED_VIEWS:
        prune_records(store, view, records)
    update_catalog(store, just_written=True)
    return Retention(kept=tuple(sorted(kept)))
