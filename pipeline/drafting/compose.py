"""Giving each column of each table its role, and the project its frequency and horizon."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

import numpy as np

from nightcast.pipeline.calendar import Times
from nightcast.pipeline.drafting import guesses, words
from nightcast.pipeline.drafting.draft import Draft, Entries
from nightcast.pipeline.drafting.hints import Hints
from nightcast.pipeline.drafting.profile import FILE, TIME, WIDE_TARGET, Profile, steps_between
from nightcast.pipeline.drafting.spacing import guess_frequency, period_seconds, usual_horizon
from nightcast.pipeline.errors import NightcastError, suggestion
from nightcast.pipeline.ingestion.headers import folded, is_total
from nightcast.pipeline.project.frequency import DAY, WEEK

SERIES = "series"
COVARIATE_ROLES = ("known", "past", "static")
ROLE_COMMENTS = {
    "known": "known in advance",
    "past": "only observed; move a column to `known` once the file has its future values",
    "static": "the same throughout a series",
}


def compose(profiles: Sequence[Profile], hints: Hints) -> Draft:
    _refuse_unknown_columns(profiles, hints)
    if not (dated := [profile for profile in profiles if profile.time and guesses.measures(profile, ())]):
        names = ", ".join(filter(None, profiles[0].table.layout.names[:20]))
        raise NightcastError(
            f"Found no column of dates beside one of numbers. Name it with --time. There are: {names}."
        )

    def promise(profile: Profile) -> tuple[object, ...]:
        has_target = any(map(profile.find, hints.target))
        rank = words.target_rank(guesses.measures(profile, ())[0])[0]
        return not has_target, rank, -profile.rows * len(profile.columns)

    lead = min(dated, key=promise)
    for name in (*hints.target[:1], *(hints.id or ())):
        if name and not lead.find(name):
            raise NightcastError(f"'{name}' is the time of {lead.table.label}, or is not in it. Name another column.")
    return _Composer(lead, [profile for profile in profiles if profile is not lead], hints).draft


def _refuse_unknown_columns(profiles: Sequence[Profile], hints: Hints) -> None:
    names = [name for profile in profiles for name in (*profile.table.layout.names, *profile.columns) if name]
    for given in (
        *(hints.id or ()),
        hints.time,
        *hints.target,
        *hints.known,
        *hints.past,
        *hints.static,
        *hints.ignore,
    ):
        if given and folded(given) not in map(folded, names):
            raise NightcastError(f"The data has no column '{given}'. {suggestion(given, names)}")


class _Composer:
    def __init__(self, lead: Profile, others: Sequence[Profile], hints: Hints) -> None:
        self.draft, self._lead, self._hints = Draft(), lead, hints
        self._shared, self._roles = Entries(), dict[str, tuple[str, str]]()
        self._said = {folded(n): role for role in (*COVARIATE_ROLES, "ignore") for n in getattr(hints, role)}
        self._own_frequency = self._spacing(lead)
        self._targets = list(lead.settings.get("target") or (lead.find(name) or name for name in hints.target))
        self._wide: list[str] = []  # the columns, if each is a series
        taken = [name for name in lead.columns if folded(name) in self._said]
        self._choose_ids(taken)
        if not self._targets:
            self._guess_targets(taken)
        self._choose_frequency()
        tables = [lead, *(profile for profile in others if self._joins(profile))]
        with_target = [profile for profile in tables if self._targets_in(profile)]
        self._times = np.unique(np.concatenate([profile.times for profile in with_target or [lead]]))
        self._side_by_side = any(self._repeats_the_lead(profile) for profile in with_target[1:])
        self._end = max(p.columns[own].last or lead.times[0].item() for p in tables for own in self._targets_in(p))
        self._reach = {
            folded(name): reach
            for profile in tables
            for name, column in profile.columns.items()
            if (reach := steps_between(profile.times, self._end, column.last) * self._periods_in_a_row(profile))
        }
        for profile in tables:
            self._add_sources(profile)
        self._choose_horizon()

    def _spacing(self, profile: Profile) -> str | None:
        if profile.numbered:
            return next((words.PERIODS[word] for word in words.words(str(profile.time)) if word in words.PERIODS), "D")
        return guess_frequency(profile.times)

    def _choose_ids(self, taken: list[str]) -> None:
        lead, hints = self._lead, self._hints
        given_ids = None if hints.id is None else [lead.find(name) or name for name in hints.id if name]
        likeliest = self._targets or [n for n in guesses.measures(lead, taken)[:1] if words.names_a_target(n)]
        ids = given_ids if given_ids is not None else guesses.series_ids(lead, [*taken, *likeliest])
        is_key = ids is not None and guesses.is_key(lead, ids)
        self._transactions = not is_key or (not self._own_frequency and len(lead.times) > 1)
        if self._transactions and given_ids is None:
            if not is_key and (merged := guesses.merged_label(lead, taken)):
                raise NightcastError(
                    f"{lead.table.label}: '{merged}' is blank in some rows, as under merged cells, so series cannot "
                    "be told apart. Fill it in, or add its rows up with --ignore."
                )
            ids = guesses.transaction_ids(lead, [*taken, *likeliest])
        self._ids = ids or []
        why = "what the rows are added up by" if self._transactions else "they leave one row for each time"
        self._shared.comments["id"] = f"guess: {why}" * (given_ids is None)
        for total in guesses.totals(lead, [name for name in self._ids if name in lead.columns]):
            self.draft.remarks.append(f"'{total}' is read as a series like any other, so sums count it too.")

    def _guess_targets(self, taken: list[str]) -> None:
        lead = self._lead
        measures = [name for name in guesses.measures(lead, [*taken, *self._ids]) if not words.names_a_receipt(name)]
        if not measures:
            raise NightcastError(f"{lead.table.label} has no column of numbers left to forecast. Use --target.")
        peers = list(takewhile(lambda n: words.target_rank(n)[0] == words.target_rank(measures[0])[0], measures))
        peers = [name for name in peers if lead.columns[name].distinct > 2] or peers
        stands_out = len(peers) == 1 or words.target_rank(peers[0]) < words.target_rank(peers[1])
        if self._ids or stands_out:
            # Of equally likely columns, one that others reach past is the one to forecast.
            unnamed = peers if not words.names_a_target(peers[0]) else peers[:1]
            self._targets = [min(unnamed, key=lambda name: lead.columns[name].last or datetime.max)]
            self._shared.comments["target"] = "guess: the likeliest column of numbers" * (len(measures) > 1)
        else:
            self._targets = self._wide = [name for name in measures if not is_total(name)] or measures

    def _choose_frequency(self) -> None:
        hints, own, shared = self._hints, self._own_frequency, self._shared
        guess = "D" if self._transactions and (not own or period_seconds(own) < DAY or own == "B") else own
        if not (guess or hints.frequency):
            raise NightcastError(f"{self._lead.table.label} has only one time. Say how it goes on, with --frequency.")
        why = "the rows are added up by day" if guess != own else "by the name of the time column"
        self.draft.project.choose("frequency", hints.frequency, guess, why)
        if guess == own and not self._lead.numbered:
            self.draft.project.comments["frequency"] = ""
        self._seconds = period_seconds(self.draft.project.values["frequency"])
        self._aggregated = bool(hints.aggregate) or self._transactions or self._is_finer(self._lead)
        if self._seconds % WEEK == 0 and not self._lead.numbered and not self._aggregated:
            day = self._lead.times[-1].item()
            ends = day.weekday() in (4, 5) or words.mentions(str(self._lead.time), {"end", "ending", "ended"})
            label = "end" if ends else "start"
            shared.choose("time_label", hints.time_label, label, f"each date, a {day:%A}, is the {label} of its week")

    def _is_finer(self, profile: Profile) -> bool:
        return self._periods_in_a_row(profile) < 0.6

    def _periods_in_a_row(self, profile: Profile) -> float:
        own = self._spacing(profile) if len(profile.times) > 1 else None
        return min(period_seconds(own) / self._seconds, 1) if own else float(len(profile.times) <= 1)

    def _ids_in(self, profile: Profile) -> list[str]:
        return [name for name in self._ids if profile.find(name) or (name == FILE and profile is self._lead)]

    def _targets_in(self, profile: Profile) -> list[str]:
        return [own for name in self._targets if (own := profile.find(name))]

    def _repeats_the_lead(self, profile: Profile) -> bool:
        """As a sheet for each shop does, unlike a sheet for each year."""

        def keys(table: Profile) -> set[int]:
            ids = [table.text(table.find(name) or name) for name in self._ids]
            cells, target = ", ".join([*ids, "time"]), table.number(self._targets_in(table)[0])
            return set(table.row(f"SELECT list(DISTINCT hash({cells})) FROM data WHERE {target} IS NOT NULL")[0] or ())

        lead, own = keys(self._lead), keys(profile)
        return len(lead & own) > min(len(lead), len(own)) / 2

    def _joins(self, profile: Profile) -> bool:
        ids = [profile.find(name) or name for name in self._ids_in(profile)]
        keys = profile.distinct(*ids, *[TIME] * bool(profile.time))
        if self._targets_in(profile) and (len(ids) < len(self._ids) or not profile.time):
            problem = "it has the target, but not every id and a time"
        elif not ids and not profile.time:
            problem = "it has no id column and no dates"
        elif keys < (1 - guesses.REPEATED_SHARE) * profile.rows and not self._targets_in(profile):
            problem = "it has several rows for the same ids and time"
        elif profile.time and profile.numbered != self._lead.numbered:
            problem = "its times are of another kind"
        else:
            return True
        self.draft.remarks.append(f"{profile.table.label} is left out: {problem}.")
        return False

    def _add_sources(self, profile: Profile) -> None:
        ids, targets = self._ids_in(profile), self._targets_in(profile)
        comments = self._shared.comments | {key: f"guess: {why}" for key, why in profile.guesses.items()}
        source = Entries(comments=dict(comments))
        for key, value in (profile.settings | (self._shared.values if profile.time else {})).items():
            source.put(key, value, comments.get(key, ""))
        source.put("id", [SERIES if name == FILE else name for name in ids], comments["id"] * (profile is self._lead))
        source.put("file_id", SERIES if FILE in ids else None, "each file is a series, named after it")
        unused = self._add_covariates(source, profile, [profile.find(name) or name for name in ids], targets)
        if targets:
            self._add_target(source, profile, targets)
        elif not any(role in source.values for role in COVARIATE_ROLES):
            self.draft.remarks.append(f"{profile.table.label} is left out: it has no column of use.")
            return
        elif profile.time and (self._aggregated or self._is_finer(profile)):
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
        """Returns the columns that get no role, and why. The first table that has a column decides for all."""
        unused, lists = {}, {role: list[str]() for role in (*COVARIATE_ROLES, "categorical")}
        for name in (name for name in profile.columns if name not in (*ids, *targets)):
            spelling, role = self._roles.setdefault(folded(name), (name, self._role(profile, name, ids)))
            if role not in COVARIATE_ROLES or (role != "static" and not profile.time):
                unused[name] = role
                continue
            lists[role].append(spelling)
            lists["categorical"] += [spelling] * (profile.columns[name].numeric and words.names_a_key(name))
        for role, names in lists.items():
            source.put(role, names, ROLE_COMMENTS.get(role, "") * (profile is self._lead))
        return unused

    def _role(self, profile: Profile, name: str, ids: list[str]) -> str:
        """Or why it has none."""
        if said := self._said.get(folded(name)):
            return "as asked" if said == "ignore" else said
        if useless := guesses.why_useless(profile, name, ids):
            return useless
        if not profile.time or (ids and profile.distinct(*ids, name) == profile.distinct(*ids)):
            return "static"
        if self._transactions and profile is self._lead:
            return "it describes one transaction"
        return "known" if folded(name) in self._reach else "past"

    def _add_target(self, source: Entries, profile: Profile, targets: list[str]) -> None:
        hints = self._hints
        if self._wide:
            source.put("id", [SERIES])
            source.put("wide", SERIES, "guess: each column is a series. To forecast one from the others, use --target")
        if self._side_by_side:
            if "table" in source.values:
                raise NightcastError("The tables have the same ids and times. Combine them with --query.")
            part = "sheet" if "sheet" in source.values else "file"
            source.put("id", [part, *source.values.get("id", ())])
            source.put(f"{part}_id", part, f"guess: the {part}s cover the same times, so each has series of its own")
        named = [name for name in self._targets if profile.find(name)]
        source.put("target", [WIDE_TARGET] if self._wide else named, source.comments.get("target", ""))
        if self._aggregated:
            source.choose("aggregate", hints.aggregate, "sum", "a period has several rows")
        if profile is self._lead:
            absent = ("zero", "a period without a transaction had none")
            if not self._transactions or source.values["aggregate"] != "sum":
                ids = [] if self._wide else [profile.find(name) or name for name in self._ids]
                absent = guesses.absent_rows(profile, ids, targets[0], self._span(self._own_frequency, profile.times))
            self._absent = absent
        source.choose("absent", hints.absent, *self._absent)

    def _span(self, alias: str | None, times: Times) -> int:
        """In periods of `alias`."""
        if alias == "B":
            return int(np.busday_count(*times[[0, -1]].astype("M8[D]"))) + 1
        seconds = DAY if self._lead.numbered else period_seconds(alias or "D")
        return round(float((times[-1] - times[0]).astype(int)) / seconds) + 1

    def _choose_horizon(self) -> None:
        frequency = self.draft.project.values["frequency"]
        known = [self._reach.get(name, 0) for name, (_, role) in self._roles.items() if role == "known"]
        steps, reach = self._span(frequency, self._times), int(max(known, default=0))
        guess, why = usual_horizon(frequency, steps), "periods to forecast"
        if 0 < reach <= max(steps / 3, guess):
            guess, why = reach, "as far as the known columns reach"
        self.draft.project.choose("horizon", self._hints.horizon, guess, why)
