"""The warm start stage, which decides whose weights and screening a run takes over."""

from collections.abc import Iterable
from datetime import date

from pydantic import Field

from ..core.fingerprint import fingerprint
from ..store.cache import Output, has_key
from ..store.records import has_outputs, standing_publications
from ..store.run import Run
from ..store.warm_start import WarmStartState, parent_state
from .cleaning.output import CleanPanel
from .plan import Plan

# Weights carry over only while these stay the same.
STRUCTURE_SETTINGS = (
    "sources", "effort", "models", "seed", "season", "backtest_windows", "sampled_series", "screening",
    "cleaning", "exclude",
)  # fmt: skip


class WarmStart(Output):
    """The earlier run that this one continues, if there is one."""

    name = "warm_start"

    parent: WarmStartState | None
    afresh_on: date
    structure: str
    panel: str
    kept_weights: dict[str, str] = Field(default_factory=dict)  # These get no more training.

    @property
    def is_reusable(self) -> bool:
        return False

    @property
    def data_version(self) -> str:
        return fingerprint(*self.uses)

    @property
    def uses(self) -> Iterable[str]:
        if not self.parent:
            return []
        return [self.parent.screening, *self.parent.weights.values(), *self.kept_weights.values()]


def choose_warm_start(run: Run, plan: Plan, panel: CleanPanel) -> WarmStart:
    structure = _structure(run, panel)
    # A run on the data of the last publication starts as that one did, and so finds all its training done.
    for record in standing_publications(run.store, run.as_of, plan.kind):
        if (key := record.manifest.outputs.get(WarmStart.name)) and WarmStart.exists(run.store, key):
            earlier = WarmStart.open(run.store.cache, key)
            is_same = (earlier.structure, earlier.panel) == (structure, panel.digest)
            if is_same and has_outputs(run.store, record.manifest):
                return earlier

    parent = parent_state(run.store, run.as_of, plan.snapshot)
    if parent and _can_continue(run, plan, panel, parent) and parent.structure == structure:
        kept = _kept_weights(run, parent)
        return WarmStart(
            parent=parent, afresh_on=parent.afresh_on, structure=structure, panel=panel.digest, kept_weights=kept
        )
    return WarmStart(parent=None, afresh_on=run.as_of, structure=structure, panel=panel.digest)


def _structure(run: Run, panel: CleanPanel) -> str:
    """Fingerprint all that must stay the same for weights to carry over. Series and categories may come and go."""
    layout = panel.layout
    covariates = [(c.name, c.categories is None) for c in layout.known + layout.past + layout.static]
    return fingerprint(run.project.digest(STRUCTURE_SETTINGS), panel.calendar, layout.horizon, covariates)


def _kept_weights(run: Run, parent: WarmStartState) -> dict[str, str]:
    return parent.published_weights if run.project.retrain_every == "never" else {}


def _can_continue(run: Run, plan: Plan, panel: CleanPanel, parent: WarmStartState) -> bool:
    needed = [parent.screening, *parent.weights.values(), *_kept_weights(run, parent).values()]
    interval = run.project.retrain_every
    return (
        (interval == "never" or (run.as_of - parent.afresh_on).days < interval)
        and parent.snapshot <= plan.snapshot
        and parent.trained_through <= panel.cutoff - panel.held_out
        and all(has_key(run.store, key) for key in needed)
    )
