"""This module decides what is to be forecast: which table and columns, for which series and how often."""

import glob
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

import numpy as np

from ...core.calendar import Times
from ...core.errors import NightcastError, suggestion
from ...core.frequency import DAY, WEEK
from ...ingestion.headers import folded, is_total
from ...ingestion.layout import PERIODS, mentions, words
from . import column_names, evidence, guesses
from .conventions import conventional_ids
from .draft import Draft, Entries
from .hints import Hints
from .profile import FILE, Profile
from .spacing import guess_frequency, period_seconds

COVARIATE_ROLES = ("known", "past", "static")


def choose_lead(profiles: Sequence[Profile], hints: Hints) -> Profile:
    """Return the table that most likely holds the target."""
    _refuse_unknown_columns(profiles, hints)
    if not (dated := [profile for profile in profiles if profile.time and _has_numbers(profile)]):
        names = ", ".join(filter(None, profiles[0].table.layout.names[:20]))
        raise NightcastError(
            f"Found no column of dates beside one of numbers. Name it with --time. There are: {names}."
        )

    def preference(profile: Profile) -> tuple[object, ...]:
        has_target = any(map(profile.find, hints.target))
        ranks = [column_names.target_rank(name)[0] for name in guesses.measures(profile, ())]
        return not has_target, not ranks, ranks[:1], -profile.rows * len(profile.columns)

    lead = min(dated, key=preference)
    for name in (*hints.target[:1], *(hints.id or ())):
        if name and not lead.find(name):
            raise NightcastError(f"'{name}' is the time of {lead.table.label}, or is not in it. Name another column.")
    return lead


def _has_numbers(profile: Profile) -> bool:
    return any(column.numeric for column in profile.columns.values())


def _refuse_unknown_columns(profiles: Sequence[Profile], hints: Hints) -> None:
    names = [name for profile in profiles for name in (*profile.table.layout.names, *profile.columns) if name]
    roles = (*hints.target, *hints.known, *hints.past, *hints.static, *hints.ignore)
    for given in (*(hints.id or ()), hints.time, *roles):
        if given and folded(given) not in map(folded, names):
            raise NightcastError(f"The data has no column '{given}'. {suggestion(given, names)}")


class Subject:
    """The subject is the ids, targets and frequency to forecast. It puts the frequency and remarks into `draft`."""

    def __init__(self, lead: Profile, others: Sequence[Profile], hints: Hints, draft: Draft) -> None:
        self._draft, self.lead, self._hints = draft, lead, hints
        self.shared = Entries()  # All sources get these settings and comments.
        self.said = {folded(n): role for role in (*COVARIATE_ROLES, "ignore") for n in getattr(hints, role)}
        self.own_frequency = self._spacing(lead)
        self.targets = list(lead.settings.get("target") or (lead.find(name) or name for name in hints.target))
        self.wide: list[str] = []  # These are the columns, if each is a series.
        self.total_column: str | None = None  # This one of them is the sum of the others.
        taken = [name for name in lead.columns if folded(name) in self.said]
        self._choose_ids(taken, others)
        if not self.targets:
            self._guess_targets(taken)
        self.totals = self._find_totals()  # These are patterns for the values of ids that are left out.
        self._choose_frequency()

    def _spacing(self, profile: Profile) -> str | None:
        if profile.numbered:
            return next((PERIODS[word] for word in words(str(profile.time)) if word in PERIODS), "D")
        return guess_frequency(profile.times)

    def _choose_ids(self, taken: list[str], others: Sequence[Profile]) -> None:
        lead, hints = self.lead, self._hints
        given_ids = (
            conventional_ids(lead) if hints.id is None else [lead.find(name) or name for name in hints.id if name]
        )
        likeliest, measures = self.targets, guesses.measures(lead, taken)
        if not likeliest and measures and column_names.names_a_target(measures[0]):
            likeliest = [measures[0]]
        ids = given_ids if given_ids is not None else guesses.series_ids(lead, [*taken, *likeliest])
        is_key = ids is not None and guesses.is_key(lead, ids)
        self.transactions = not is_key or (not self.own_frequency and len(lead.times) > 1)
        if self.transactions and given_ids is None:
            if not is_key and (merged := guesses.merged_label(lead, taken)):
                raise NightcastError(
                    f"{lead.table.label}: '{merged}' is blank in some rows, as under merged cells, so series cannot "
                    "be told apart. Fill it in, or add its rows up with --ignore."
                )
            ids = guesses.transaction_ids(lead, [*taken, *likeliest])
        self.ids = guesses.shared_ids(lead, ids or [], others) if given_ids is None else given_ids
        why = "what the rows are added up by" if self.transactions else "they leave one row for each time"
        self.shared.comments["id"] = f"guess: {why}" if given_ids is None else ""

    def _find_totals(self) -> dict[str, list[str]]:
        lead, totals = self.lead, {}
        ids = [name for name in self.ids if name in lead.columns]
        for name in ids:
            rest = tuple(other for other in ids if other != name)
            found = (evidence.total_among(lead, name, beside, self.targets[0]) for beside in dict.fromkeys([rest, ()]))
            if (total := next((total for total in found if total is not None), None)) is not None:
                totals[name] = [glob.escape(total)]
                self._draft.remarks.append(f"The {name} '{total}' is left out: it equals the sum of the others.")
        for total in guesses.totals(lead, [name for name in ids if name not in totals]):
            self._draft.remarks.append(f"'{total}' is read as a series like any other, so sums count it too.")
        return totals

    def _guess_targets(self, taken: list[str]) -> None:
        lead = self.lead
        measures = [
            name for name in guesses.measures(lead, [*taken, *self.ids]) if not column_names.names_a_transaction(name)
        ]
        if not measures:
            raise NightcastError(
                f"No column of {lead.table.label} looks like one to forecast: row numbers, codes and parts of the "
                f"date do not. Name it with --target. There are: {', '.join([*lead.columns][:20])}."
            )
        peers = list(
            takewhile(lambda n: column_names.target_rank(n)[0] == column_names.target_rank(measures[0])[0], measures)
        )
        peers = [name for name in peers if lead.columns[name].distinct > 2] or peers
        stands_out = len(peers) == 1 or column_names.target_rank(peers[0]) < column_names.target_rank(peers[1])
        # Numbered rows are records, whose columns measure different things.
        has_records = any(evidence.is_row_number(lead, name) for name in lead.columns if name not in measures)
        if self.ids or stands_out or has_records:
            # The target is the column that ends first, since covariates may reach past it.
            unnamed = peers if not column_names.names_a_target(peers[0]) else peers[:1]
            self.targets = [min(unnamed, key=lambda name: lead.columns[name].last or datetime.max)]
            self.shared.comments["target"] = "guess: the likeliest column of numbers" if len(measures) > 1 else ""
        else:
            parts = [name for name in measures if not is_total(name)] or measures
            self.total_column = evidence.total_column(lead, parts)
            self.targets = self.wide = [name for name in parts if name != self.total_column]

    def _choose_frequency(self) -> None:
        hints, own, shared = self._hints, self.own_frequency, self.shared
        guess = "D" if self.transactions and (not own or period_seconds(own) < DAY or own == "B") else own
        if not (guess or hints.frequency):
            raise NightcastError(f"{self.lead.table.label} has only one time. Say how it goes on, with --frequency.")
        why = "the rows are added up by day" if guess != own else "by the name of the time column"
        self._draft.project.choose("frequency", hints.frequency, guess, why)
        if guess == own and not self.lead.numbered:
            self._draft.project.comments["frequency"] = ""
        self._seconds = period_seconds(self._draft.project.values["frequency"])
        self.aggregated = bool(hints.aggregate) or self.transactions or self.is_finer(self.lead)
        if self._seconds % WEEK == 0 and not self.lead.numbered and not self.aggregated:
            day = self.lead.times[-1].item()
            ends = day.weekday() in (4, 5) or mentions(str(self.lead.time), {"end", "ending", "ended"})
            label = "end" if ends else "start"
            shared.choose("time_label", hints.time_label, label, f"each date, a {day:%A}, is the {label} of its week")

    def is_finer(self, profile: Profile) -> bool:
        return self.periods_in_a_row(profile) < 0.6

    def periods_in_a_row(self, profile: Profile) -> float:
        own = self._spacing(profile) if len(profile.times) > 1 else None
        return min(period_seconds(own) / self._seconds, 1) if own else float(len(profile.times) <= 1)

    def ids_in(self, profile: Profile) -> list[str]:
        return [name for name in self.ids if profile.find(name) or (name == FILE and profile is self.lead)]

    def targets_in(self, profile: Profile) -> list[str]:
        return [own for name in self.targets if (own := profile.find(name))]

    def span(self, alias: str | None, times: Times) -> int:
        """Return how many periods of `alias` the times cover."""
        if alias == "B":
            return int(np.busday_count(*times[[0, -1]].astype("M8[D]"))) + 1
        seconds = DAY if self.lead.numbered else period_seconds(alias or "D")
        return round(float((times[-1] - times[0]).astype(int)) / seconds) + 1
