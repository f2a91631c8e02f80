"""This module drafts a project file for Amazon Forecast's data sets, with that service's defaults written out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ...config.project import DEFAULT_STORE
from ...core.calendar import Calendar
from ...core.errors import NightcastError, counted, suggestion
from ...core.frequency import DAY, parse_frequency
from ...ingestion.files import find_files
from ...ingestion.layout import TableLayout
from ...ingestion.survey import DetectedTable
from ...outputs.amazon_exports import ITEMS
from ...stages.panel.gaps import STATISTICS
from ..drafting.draft import Draft, Entries
from ..drafting.hints import OF_EVERY_TABLE, OF_TIMES, Hints
from ..drafting.profile import Profile, profiles_of
from ..drafting.spacing import guess_frequency, period_seconds, usual_horizon
from .alignment import aligned
from .documents import TARGETS, Dataset, Predictor, frequency_alias, read_documents

DEFAULT = "Amazon Forecast's default"
TARGET_DEFAULTS = {"aggregation": "sum", "middlefill": "zero", "backfill": "zero"}
FIRST_MONDAY = np.array(["1970-01-05"], "M8[s]")
FILL_WINDOW = 64  # The service takes a mean, median, min or max of this many values before a gap.
NUMBERS = ("integer", "float")


def translate(data: Sequence[str], documents: Sequence[Path], hints: Hints, stack: ExitStack, scratch: Path) -> Draft:
    datasets, predictor = read_documents(documents)
    if len(datasets) != len(data) or not data:
        raise NightcastError(
            f"Give one JSON schema for each data set, in the same order: there are {counted(len(data), 'data set')} "
            f"and {counted(len(datasets), 'schema')}."
        )
    profiles, _ = profiles_of(
        [_table(*pair, hints) for pair in zip(data, datasets, strict=True)], hints, stack, scratch
    )
    pairs = sorted(zip(datasets, profiles, strict=True), key=lambda pair: _unlike_the_target(pair[0]))
    (dataset, lead), others = pairs[0], pairs[1:]
    numbers = sorted(dataset.named(*NUMBERS), key=lambda name: name not in TARGETS)
    if not (lead.time and numbers and dataset.named("string")):
        raise NightcastError("No schema is that of a target time series, which has an item, a timestamp and a number.")
    target, labels = next(iter(hints.target), numbers[0]), sorted(dataset.named("string"), key=lambda n: n not in ITEMS)
    ids = _ids(labels, predictor, hints)
    if target not in numbers:
        raise NightcastError(f"The target time series has no number '{target}'. {suggestion(target, numbers)}")

    draft, given = Draft(), hints.frequency or predictor.forecast_frequency or dataset.data_frequency
    frequency = draft.project.choose("frequency", given and frequency_alias(given), _spacing(lead), "from the dates")
    usual = usual_horizon(frequency, (lead.times[-1] - lead.times[0]).astype(int) / period_seconds(frequency))
    frequency, unaligned = aligned(frequency, predictor.time_alignment_boundary)
    period_seconds(frequency)  # This refuses a boundary that names no weekday or month.
    draft.project.values["frequency"] = frequency
    reach = {name: _periods(lead, target, other, name, frequency) for _, other in others for name in other.columns}
    guess = max(reach.values(), default=0) or usual
    horizon = draft.project.choose("horizon", hints.horizon or predictor.forecast_horizon, guess, "periods to forecast")
    draft.project.put("quantiles", [level for level in predictor.forecast_types if level != "mean"])
    draft.project.put("holidays", predictor.holidays)
    draft.project.put("explain", predictor.explain_predictor or None)
    draft.project.put("backtest_windows", predictor.windows)
    if dropped := [*unaligned, *_not_carried_over(predictor, datasets, target)]:
        draft.remarks.append(f"Not carried over from Amazon Forecast: {', '.join(dropped)}.")
    draft.sources.append(_target_source(lead, ids, target, predictor, hints))
    for dataset, profile in others:
        source = _source(profile, [name for name in ids if name in dataset.named()])
        names = [name for name in dataset.named("string", *NUMBERS) if name not in (*labels, *hints.ignore)]
        if profile.time:
            _add_related(source, {name: reach[name] >= horizon for name in names}, predictor, hints)
        else:
            source.put("static", names)
            source.put("skip_rows", 1 if _has_header(profile, lead, ids[0]) else None, "its header")
        source.put("categorical", [name for name in names if name in dataset.named("string")])
        if names:
            draft.sources.append(source)
    return draft


def _ids(labels: list[str], predictor: Predictor, hints: Hints) -> list[str]:
    """Return the item and its dimensions. The rows are combined over any other column of text."""
    dimensions = predictor.forecast_dimensions if hints.id is None else hints.id
    for name in dimensions or ():
        if name not in labels:
            raise NightcastError(f"The target time series has no dimension '{name}'. {suggestion(name, labels)}")
    return [name for name in labels if dimensions is None or name in (labels[0], *dimensions)]


def _not_carried_over(predictor: Predictor, datasets: Sequence[Dataset], target: str) -> Iterator[str]:
    yield from predictor.other_settings
    yield from (f"the {data.name} data" for data in predictor.built_in if data.name != "holiday")
    for dataset in datasets:
        yield from (f"the geolocation {name}" for name in dataset.named("geolocation"))
        for name in dataset.named():
            for key, value in predictor.transformations(name).items():
                is_followed = re.fullmatch("(middle|back|future)fill(_value)?", key) or value == "none"
                if not (is_followed or (key == "aggregation" and (name == target or value == "avg"))):
                    yield f"the {key} of {name}"


def _table(path: str, dataset: Dataset, hints: Hints) -> DetectedTable:
    names, files = tuple(dataset.named()), find_files(path, Path.cwd(), Path.cwd() / DEFAULT_STORE)
    layout = TableLayout(names, None, tuple(dataset.named("timestamp")[:1]), ())
    return DetectedTable(
        (str(Path(path).absolute()),), tuple(files), hints.given(*OF_EVERY_TABLE) | {"names": names}, layout
    )


def _unlike_the_target(dataset: Dataset) -> tuple[bool, ...]:
    is_named = any(name in TARGETS for name in dataset.named(*NUMBERS))
    return dataset.dataset_type != "TARGET_TIME_SERIES", not dataset.named("timestamp"), not is_named


def _spacing(profile: Profile) -> str:
    alias = guess_frequency(profile.times)
    return "D" if alias in (None, "B") else str(alias)


def _periods(lead: Profile, target: str, other: Profile, name: str, frequency: str) -> int:
    """Count the periods by which a column's values reach past the target's."""
    end, last = lead.columns[target].last, other.columns[name].last
    if not (end and last and last > end):
        return 0
    parsed = parse_frequency(frequency)
    calendar = Calendar.infer(parsed, FIRST_MONDAY + (parsed.weekday or 0) * DAY, False, None)
    return int(np.ptp(calendar.periods(np.array([end, last], "M8[s]"))))


def _source(profile: Profile, ids: list[str]) -> Entries:
    source = Entries({"path": profile.table.paths[0], "id": ids})
    for key in (*OF_EVERY_TABLE, *OF_TIMES, "time", "names"):
        source.put(key, profile.settings.get(key), "the columns, by position" if key == "names" else "")
    return source


def _target_source(lead: Profile, ids: list[str], target: str, predictor: Predictor, hints: Hints) -> Entries:
    source, given = _source(lead, ids), predictor.transformations(target)
    settings = TARGET_DEFAULTS | given
    source.put("target", target)
    aggregate = hints.aggregate or settings["aggregation"].replace("avg", "mean")
    source.put("aggregate", aggregate, "" if hints.aggregate or "aggregation" in given else DEFAULT)
    if hints.absent or settings["middlefill"] == settings["backfill"] == "zero":
        source.put("absent", hints.absent or "zero", "" if hints.absent else DEFAULT)
    else:
        _put_fills(source, {target: _fill(settings)})
    return source


def _add_related(source: Entries, covers_horizon: dict[str, bool], predictor: Predictor, hints: Hints) -> None:
    fills = {name: _fill(predictor.transformations(name)) for name in covers_horizon}
    known = [
        name for name, covers in covers_horizon.items() if covers or "future" in fills[name] or name in hints.known
    ]
    known = [name for name in known if name not in hints.past]
    source.put("known", known, "they cover the horizon")
    source.put("past", [name for name in covers_horizon if name not in known], "they do not cover the horizon")
    source.put("aggregate", "mean", "over the rows of each period")
    _put_fills(source, {name: rules for name, rules in fills.items() if rules})


def _put_fills(source: Entries, fills: dict[str, dict[str, Any]]) -> None:
    source.put("fill", fills)
    if any(rule in STATISTICS for rules in fills.values() for rule in rules.values()):
        source.put(
            "fill_window", FILL_WINDOW, "a statistic is of this many values before the gap, as in Amazon Forecast"
        )


def _fill(settings: dict[str, str]) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    for part in ("middle", "back", "future"):
        if method := settings.get(f"{part}fill"):
            rules[part] = {"zero": 0, "nan": "unknown", "value": settings.get(f"{part}fill_value")}.get(method, method)
    return rules


def _has_header(metadata: Profile, lead: Profile, item: str) -> bool:
    """Say whether metadata, which is all text, has a header: a first row that names no item, though the second does."""
    if item not in metadata.columns:
        return False
    (first_rows,) = metadata.row(f"SELECT list(cell) FROM (SELECT {metadata.text(item)} AS cell FROM data LIMIT 2)")
    (items,) = lead.row(f"SELECT list(DISTINCT {lead.text(item)}) FROM data")
    return [cell in items for cell in first_rows] == [False, True] and _shape(first_rows[0]) not in map(_shape, items)


def _shape(name: str) -> str:
    """Return a name without its digits, which are mostly all that sets a new item's name apart from an old one's."""
    return "".join(character for character in name or "" if not character.isdigit())
