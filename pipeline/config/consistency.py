"""The rules that hold between a project's settings."""

from collections.abc import Collection
from itertools import chain
from typing import TYPE_CHECKING

from ..core.countries import holiday_covariates
from ..core.errors import NightcastError, suggestion
from ..core.frequency import parse_frequency
from .planning import refuse_short_horizon
from .source import ROLES

if TYPE_CHECKING:
    from .project import Project

MAX_COVARIATES = 500


def refuse_contradictions(project: "Project") -> None:
    _sources_fit_together(project)
    _outputs_are_apart(project)
    _names_exist(project)
    _rollups_are_coarser(project)
    _replenishment_fits(project)


def refuse_unknown_label(name: str, labels: Collection[str]) -> None:
    """Series are grouped and chosen by their labels: the ids and the static columns."""
    if name not in labels:
        raise NightcastError(f"'{name}' is neither an id nor a static column. {suggestion(name, labels)}")


def _sources_fit_together(project: "Project") -> None:
    if not project.columns("target"):
        raise ValueError("no source names a target.")
    labels = [source.label for source in project.sources]
    for source in project.sources:
        if labels.count(source.label) > 1:
            raise ValueError(f"two sources are called '{source.label}'. Give each its own name.")
        if set(source.id) - set(project.ids) or (source.target and set(source.id) != set(project.ids)):
            raise ValueError(
                f"'{source.label}' has the id {list(source.id)}, but series are identified by "
                f"{list(project.ids)}. A source with a target needs all of these, and others some or none."
            )
    names = [name.casefold() for role in ROLES for name in project.columns(role)]
    if (covariates := len(names) - len(project.columns("target"))) > MAX_COVARIATES:
        raise ValueError(f"the sources name {covariates:,} covariates, and the limit is {MAX_COVARIATES}.")
    for name in (name for role in ROLES for name in project.columns(role)):
        if names.count(name.casefold()) > 1:
            raise ValueError(f"column '{name}' has different roles or spellings in different sources.")


def _outputs_are_apart(project: "Project") -> None:
    places = [(output.file(output.stem), output.table) for output in project.outputs]
    if len(set(places)) < len(places) or len(project.named_outputs) < len(places):
        raise ValueError("two outputs have the same name or destination. Give each its own.")


def _names_exist(project: "Project") -> None:
    for name in chain(*project.totals, *(span.where for span in project.ruled_spans)):
        refuse_unknown_label(name, (*project.ids, *project.columns("static")))
    for name in project.bounds:
        if name not in (targets := project.columns("target")):
            raise ValueError(f"`bounds` names '{name}', which is no target. {suggestion(name, targets)}")
    candidates = (*project.columns("known"), *project.columns("past"), *holiday_covariates(project.holidays))
    for name in project.screening.keep:
        if name not in candidates:
            raise ValueError(f"screening keeps '{name}', which is no covariate. {suggestion(name, candidates)}")


def _rollups_are_coarser(project: "Project") -> None:
    for alias in project.rollups:
        if parse_frequency(alias).seconds <= parse_frequency(project.frequency).seconds:
            raise ValueError(f"`rollups` names '{alias}', which is no longer than the frequency {project.frequency}.")


def _replenishment_fits(project: "Project") -> None:
    if not (settings := project.replenishment):
        return
    static, targets = project.columns("static"), project.columns("target")
    for name, given in settings.terms.items():
        if isinstance(given, str) and given not in static:
            advice = suggestion(given, static) if static else ""
            raise ValueError(f"`{name}` is '{given}', which is neither a number nor a static column. {advice}")
    if settings.variable not in targets and (settings.variable or len(targets) > 1):
        raise ValueError(f"`replenishment` needs `variable` to name the demand: one of {', '.join(targets)}.")
    for table in filter(None, [settings.stock, settings.open_orders]):
        if table.id and len(table.id) != len(project.ids):
            raise ValueError(f"the `id` of '{table.label}' needs a column for each of {list(project.ids)}.")
    periods = (settings.lead_time, settings.review_period)
    refuse_short_horizon(sum(given for given in periods if not isinstance(given, str)), project.horizon)
