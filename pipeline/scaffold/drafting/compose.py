"""This module makes each table a source, gives each column a role, and chooses the horizon."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import NightcastError
from ...ingestion.headers import folded
from . import column_names, evidence, guesses
from .draft import Draft, Entries
from .hints import Hints
from .profile import FILE, MOSTLY, TIME, WIDE_TARGET, Profile, steps_between
from .spacing import usual_horizon
from .subject import COVARIATE_ROLES, Subject, choose_lead

SERIES = "series"
ROLE_COMMENTS = {
    "known": "known in advance",
    "past": "only observed; move a column to `known` once the file has its future values",
    "static": "the same throughout a series",
}


def compose(profiles: Sequence[Profile], hints: Hints) -> Draft:
    lead = choose_lead(profiles, hints)
    return _Composer(lead, [profile for profile in profiles if profile is not lead], hints).draft


class _Composer:
    def __init__(self, lead: Profile, others: Sequence[Profile], hints: Hints) -> None:
        self.draft, self._hints, self._roles = Draft(), hints, dict[str, tuple[str, str]]()
        self._subject = Subject(lead, others, hints, self.draft)
        tables = [lead, *(profile for profile in others if self._joins(profile))]
        with_target = [profile for profile in tables if self._subject.targets_in(profile)]
        self._times = np.unique(np.concatenate([profile.times for profile in with_target or [lead]]))
        self._side_by_side = any(self._repeats_the_lead(profile) for profile in with_target[1:])
        self._end = max(
            p.columns[own].last or lead.times[0].item() for p in tables for own in self._subject.targets_in(p)
        )
        self._codes = {folded(p.settings["calendar"]["code"]) for p in tables if "calendar" in p.settings}
        self._listed = {folded(name): fill for profile in tables for name, fill in self._listed_flags(profile).items()}
        self._reach = {
            folded(name): reach * self._subject.periods_in_a_row(profile)
            for profile in tables
            for name, column in profile.columns.items()
            if (reach := steps_between(profile.times, self._end, column.last)) and not self._is_formula(profile, name)
        }
        for profile in tables:
            self._add_sources(profile)
        self._choose_horizon()

    def _listed_flags(self, profile: Profile) -> dict[str, int | str]:
        """Return the columns that a table gives only where they are set, with their value elsewhere."""
        if not profile.time or self._subject.targets_in(profile):
            return {}
        ids = [profile.find(name) or name for name in self._subject.ids_in(profile)]
        others = {name: column for name, column in profile.columns.items() if not self._subject.lead.find(name)}
        flags = {
            name: 0 if column.numeric else "none"
            for name, column in others.items()
            if column.distinct == 1 and (column.lowest == 1 or (len(others) == 1 and column.lowest != 0))
        }
        periods = self._subject.span(self.draft.project.values["frequency"], profile.times)
        is_list = profile.rows < MOSTLY * periods * profile.distinct(*ids) or periods < len(self._times) / 2
        # A calendar names its events on their days, and leaves the others blank.
        sparse = (name for name, column in others.items() if column.distinct and 2 * column.blanks > profile.rows)
        events = {name: "none" for name in sparse if not others[name].numeric}
        return {**events, **(flags if is_list else {})}

    def _is_formula(self, profile: Profile, name: str) -> bool:
        """Say whether a column's future values are just what a formula makes of a blank target."""
        lead = self._subject.lead
        own, target = lead.find(name), self._subject.targets[0]
        if not own or not evidence.is_zero_after(profile, name, self._end):
            return False
        return evidence.is_zero_only_with(lead, own, target)

    def _repeats_the_lead(self, profile: Profile) -> bool:
        """Say whether a table has the lead's ids and times, as with a sheet for each shop but not for each year."""

        def keys(table: Profile) -> set[int]:
            ids = [table.text(table.find(name) or name) for name in self._subject.ids]
            cells, target = ", ".join([*ids, "time"]), table.number(self._subject.targets_in(table)[0])
            return set(table.row(f"SELECT list(DISTINCT hash({cells})) FROM data WHERE {target} IS NOT NULL")[0] or ())

        lead, own = keys(self._subject.lead), keys(profile)
        return len(lead & own) > min(len(lead), len(own)) / 2

    def _joins(self, profile: Profile) -> bool:
        ids = [profile.find(name) or name for name in self._subject.ids_in(profile)]
        keys = profile.distinct(*ids, TIME) if profile.time else profile.distinct(*ids)
        if self._subject.targets_in(profile) and (len(ids) < len(self._subject.ids) or not profile.time):
            problem = "it has the target, but not every id and a time"
        elif not ids and not profile.time:
            problem = "it has no id column and no dates"
        elif keys < (1 - guesses.REPEATED_SHARE) * profile.rows and not self._subject.targets_in(profile):
            problem = "it has several rows for the same ids and time"
        elif profile.time and profile.numbered != self._subject.lead.numbered:
            problem = "its times are of another kind"
        else:
            return True
        self.draft.remarks.append(f"{profile.table.label} is left out: {problem}.")
        return False

    def _add_sources(self, profile: Profile) -> None:
        ids, targets = self._subject.ids_in(profile), self._subject.targets_in(profile)
        comments = self._subject.shared.comments | {key: f"guess: {why}" for key, why in profile.guesses.items()}
        source = Entries(comments=dict(comments))
        for key, value in (profile.settings | (self._subject.shared.values if profile.time else {})).items():
            source.put(key, value, comments.get(key, ""))
        id_comment = comments["id"] if profile is self._subject.lead else ""
        source.put("id", [SERIES if name == FILE else name for name in ids], id_comment)
        if totals := {name: patterns for name, patterns in self._subject.totals.items() if name in ids}:
            source.put("ignore_rows", source.values.get("ignore_rows", {}) | totals, "guess: the sum of the others")
        source.put("file_id", SERIES if FILE in ids else None, "each file is a series, named after it")
        unused = self._add_covariates(source, profile, [profile.find(name) or name for name in ids], targets)
        if targets:
            self._add_target(source, profile, targets)
        elif not any(role in source.values for role in COVARIATE_ROLES):
            self.draft.remarks.append(f"{profile.table.label} is left out: it has no column of use.")
            return
        elif profile.time and (self._subject.aggregated or self._subject.is_finer(profile)):
            source.put("aggregate", "mean", "over the rows of each period")
        if "wide" in source.values:
            source.put("ignore", [*unused, *filter(None, profile.table.layout.junk)])
        if unused:
            listed = ", ".join(f"{name} ({why})" for name, why in unused.items())
            self.draft.remarks.append(f"Not used from {profile.table.label}: {listed}.")
        if "missing" not in source.values:
            source.put("missing", guesses.marks_for_missing(profile), "guess: it stands for a missing value")
        self.draft.sources += [Entries({"path": path} | source.values, source.comments) for path in profile.table.paths]

    def _add_covariates(self, source: Entries, profile: Profile, ids: list[str], targets: list[str]) -> dict[str, str]:
        """Give columns their roles, and return those without one and why. The first table with a column decides."""
        unused, lists = {}, {role: list[str]() for role in (*COVARIATE_ROLES, "categorical")}
        for name in (name for name in profile.columns if name not in (*ids, *targets)):
            first_name, role = self._roles.setdefault(folded(name), (name, self._role(profile, name, ids)))
            if role not in COVARIATE_ROLES or (role != "static" and not profile.time):
                unused[name] = role
                continue
            lists[role].append(first_name)
            if profile.columns[name].numeric and column_names.names_a_key(name):
                lists["categorical"].append(first_name)
        for role, names in lists.items():
            source.put(role, names, ROLE_COMMENTS.get(role, "") if profile is self._subject.lead else "")
        fills = {
            name: self._listed[folded(name)] for name in lists["known"] + lists["past"] if folded(name) in self._listed
        }
        source.put("fill", fills, "guess: the table lists only the periods in which it is set")
        return unused

    def _role(self, profile: Profile, name: str, ids: list[str]) -> str:
        """Return a column's role, or else the reason why it has none."""
        if said := self._subject.said.get(folded(name)):
            return "as asked" if said == "ignore" else said
        if folded(name) in self._codes:
            return "a code for the date"
        if name == self._subject.total_column:
            return "the sum of the others"
        if folded(name) in self._listed:
            return "known" if folded(name) in self._reach else "past"
        if useless := guesses.why_useless(profile, name, ids):
            return useless
        if not profile.time or (ids and profile.distinct(*ids, name) == profile.distinct(*ids)):
            return "static"
        if self._subject.transactions and profile is self._subject.lead:
            return "it describes one transaction"
        return "known" if folded(name) in self._reach else "past"

    def _add_target(self, source: Entries, profile: Profile, targets: list[str]) -> None:
        hints = self._hints
        if self._subject.wide:
            source.put("id", [SERIES])
            source.put("wide", SERIES, "guess: each column is a series. To forecast one from the others, use --target")
        if self._side_by_side:
            if "table" in source.values:
                raise NightcastError("The tables have the same ids and times. Combine them with --query.")
            part = "sheet" if "sheet" in source.values else "file"
            source.put("id", [part, *source.values.get("id", ())])
            source.put(f"{part}_id", part, f"guess: the {part}s cover the same times, so each has series of its own")
        named = [name for name in self._subject.targets if profile.find(name)]
        source.put("target", [WIDE_TARGET] if self._subject.wide else named, source.comments.get("target", ""))
        if self._subject.aggregated:
            source.choose("aggregate", hints.aggregate, "sum", "a period has several rows")
        if profile is self._subject.lead:
            absent = ("zero", "a period without a transaction had none")
            if not self._subject.transactions or source.values["aggregate"] != "sum":
                ids = [] if self._subject.wide else [profile.find(name) or name for name in self._subject.ids]
                absent = guesses.absent_rows(
                    profile, ids, targets[0], self._subject.span(self._subject.own_frequency, profile.times)
                )
            self._absent = absent
        source.choose("absent", hints.absent, *self._absent)

    def _choose_horizon(self) -> None:
        frequency = self.draft.project.values["frequency"]
        planned = (name for name, (_, role) in self._roles.items() if role == "known" and name not in self._listed)
        known = [self._reach.get(name, 0) for name in planned]
        steps, reach = self._subject.span(frequency, self._times), int(max(known, default=0))
        guess, why = usual_horizon(frequency, steps), "periods to forecast"
        if 0 < reach <= max(steps / 3, guess):
            guess, why = reach, "as far as the known columns reach"
        self.draft.project.choose("horizon", self._hints.horizon, guess, why)
