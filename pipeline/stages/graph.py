"""The graph of stages, declared once, and the way to walk it. The edges are in the functions' signatures."""

from functools import partial
from typing import cast

from ..config.project import FORECAST_SETTINGS
from ..core.errors import NightcastError
from ..store.cache import AnyOutput, Output, cached, key_of
from ..store.run import Pointer, Run
from .backtest.stage import run_backtest
from .blend.stage import blend_models
from .candidate.stage import build_candidate
from .checks.stage import check_candidate
from .cleaning.stage import clean_panel
from .ensemble.stage import build_ensemble
from .explanations import explain
from .live_accuracy import track_accuracy
from .panel.stage import build_panel
from .plan import plan_run
from .planning.overrides import apply_overrides
from .planning.stock import read_stock
from .publish.publication import Publication
from .publish.stage import publish
from .retention import prune_store
from .screening.stage import screen
from .stage import Stage
from .sums.stage import build_sums
from .training.stage import train_models
from .warm_start import STRUCTURE_SETTINGS, choose_warm_start
from .windows import build_windows

DATA = ("sources", "frequency", "timezone", "settles_after")
SUMS = ("totals", "rollups", "replenishment", "store_paths", "sampled_series", "seed")

NIGHTLY = (
    Stage(plan_run, "panel", (*DATA, "horizon", "horizon_from")),
    Stage(build_panel, "panel", (*DATA, "holidays", "season", "backtest_windows", "totals")),
    Stage(clean_panel, "cleaning", ("sources", "holidays", "cleaning", "exclude", "bounds")),
    Stage(build_windows, "windows", ("lags", "sampled_series")),
    Stage(choose_warm_start, "screening", STRUCTURE_SETTINGS),
    Stage(screen, "screening", ("screening",)),
    Stage(train_models, "models", ("effort", "models", "seed")),
    Stage(run_backtest, "backtest", ("models", "seed", "quantiles", "sampled_series")),
    Stage(blend_models, "ensemble", ("models", "calibrate", "quantiles", "sampled_series")),
    Stage(build_ensemble, "ensemble", ("seed",)),
    Stage(build_candidate, "candidate_forecast", ("quantiles",)),
    Stage(apply_overrides, "candidate_forecast", (*DATA, "overrides")),
    Stage(read_stock, "candidate_forecast", (*DATA, "replenishment")),
    Stage(build_sums, "candidate_forecast", SUMS),
    # These two decide whether anything is new, which any setting can make it.
    Stage(check_candidate, "candidate_forecast", FORECAST_SETTINGS),
    Stage(publish, "published_forecast", FORECAST_SETTINGS),
    Stage(prune_store, "published_forecast"),
    Stage(track_accuracy, "live_accuracy", ("sources",)),
)
EXPLAIN = Stage(explain, "explanations")
STAGES = (*NIGHTLY, EXPLAIN)
STAGE_OF = {stage.output: stage for stage in STAGES}


class Outputs:
    """The outputs of a date's latest run, by their type. One that is missing or stale is refused."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._loaded: dict[type[Output], Output] = {}

    def __getitem__(self, kind: type[AnyOutput]) -> AnyOutput:
        if kind not in self._loaded:
            self._loaded[kind] = self._load(STAGE_OF[kind])
        return cast(AnyOutput, self._loaded[kind])

    def execute(self, stage: Stage) -> Output:
        """Run a stage, unless the cache has its output, and make that output the date's."""
        inputs = [self[kind] for kind in stage.inputs]
        work, made_from = stage.fingerprint(self.run.project, inputs), stage.made_from(self.run.project, inputs)
        output = cached(self.run.store, stage.output, work, partial(stage.call, self.run, inputs))
        self.run.write_pointer(output.name, Pointer(key=output.key, made_from=made_from))
        return self.adopt(output)

    def adopt(self, output: Output) -> Output:
        """Hand this output to whatever asks for its type from now on."""
        self._loaded[type(output)] = output
        return output

    def _load(self, stage: Stage) -> Output:
        run = self.run
        if stage.output is Publication:  # A later run or setting does not take a publication back.
            return Publication.shown(run.store, through=run.as_of)
        made_from = stage.made_from(run.project, [self[kind] for kind in stage.inputs])
        pointer = run.read_pointer(stage.output.name)
        if pointer and pointer.made_from == made_from and stage.output.exists(run.store, pointer.key):
            return stage.output.open(run.store.cache, pointer.key)
        if run.publish_anyway:  # An ordinary run would stop at the checks again, so this one makes what it lacks.
            return self.execute(stage)
        raise NightcastError(f"`{stage.asset}` is missing or out of date for {run.as_of}. Run that date again first.")


def run_stages(run: Run, through: type[Output] = NIGHTLY[-1].output) -> Outputs:
    """Run the nightly stages in order, up to the one that gives `through`. The sources must have been ingested."""
    outputs = Outputs(run)
    for stage in NIGHTLY[: NIGHTLY.index(STAGE_OF[through]) + 1]:
        outputs.execute(stage)
    return outputs


def cached_output(run: Run, kind: type[AnyOutput], *inputs: Output) -> AnyOutput | None:
    """Return what a stage has made from these inputs, if it has been run on them."""
    key = key_of(kind, STAGE_OF[kind].fingerprint(run.project, inputs))
    return kind.open(run.store.cache, key) if kind.exists(run.store, key) else None


def upstream_assets(asset: str) -> set[str]:
    """Name the assets whose outputs this one reads, less those that it reaches through another of them."""
    direct = _read_by(asset)
    return direct.difference(*map(_ancestors, direct))


def _read_by(asset: str) -> set[str]:
    return {STAGE_OF[kind].asset for stage in STAGES if stage.asset == asset for kind in stage.inputs} - {asset}


def _ancestors(asset: str) -> set[str]:
    return _read_by(asset).union(*map(_ancestors, _read_by(asset)))
