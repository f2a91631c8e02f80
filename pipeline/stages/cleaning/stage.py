"""The cleaning stage, which writes the panel again with a verdict on each period."""

import hashlib
import logging
from dataclasses import dataclass, fields
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np

from ...config.project import Project
from ...core.errors import NightcastError
from ...core.fingerprint import fingerprint
from ...core.history import EXACT_FLOATS, Floats
from ...store.cache import scan_parts
from ...store.run import Run
from ..panel.chunk import Chunk, ChunkFile
from ..panel.output import Panel
from .arrays import row_quantiles
from .chunk import CleanChunk
from .groups import Grouping, GroupVerdict, judge_groups, sum_groups
from .output import SPAN_PARTS, CleanPanel
from .rulings import ruled_cells, ruled_rows
from .spans import describe_spans, find_spans
from .timeline import Timeline
from .verdict import Judge

LARGE_BASE = 300  # A level of this many times a series' range would drown its detail in 32 bits.
BASE_RANGES = 10  # What is left of such a level is this many ranges.

logger = logging.getLogger(__name__)


def clean_panel(run: Run, folder: Path, panel: Panel) -> CleanPanel:
    project, files, grouping = run.project, panel.chunk_files(), Grouping.of(panel)
    periods = panel.first_period + np.arange(panel.steps + panel.layout.horizon)
    timeline = Timeline.of(panel.calendar, periods, project.holidays)
    sums = reduce(add, run.executor.map(partial(sum_groups, grouping, panel, project.ruled_spans), files))
    groups = {back: judge_groups(sums, panel, timeline, back) for back in (0, *(w.back for w in panel.windows))}

    cleaner = _Cleaner(project, panel, timeline, grouping, groups, folder)
    digests, new_rows, ended_rows, matches = zip(*run.executor.map(cleaner, files), strict=True)
    for span, matched in zip(project.ruled_spans, np.any(matches, axis=0), strict=True):
        if not matched:
            raise NightcastError(f"No series has {span.where}, which `exclude` or `cleaning.keep` names.")
    if sum(new_rows) == panel.rows:
        raise NightcastError("Nothing is left to learn from: every value is excluded or in doubt. Check `exclude`.")

    summary = tuple(describe_spans(scan_parts(folder, SPAN_PARTS), panel.key_columns))
    for line in summary:
        logger.info("%s", line)
    counts = {"new_rows": sum(new_rows), "ended_rows": sum(ended_rows), "summary": summary}
    return CleanPanel.model_validate(dict(panel) | counts | {"digest": fingerprint(panel.digest, digests)})


@dataclass(frozen=True)
class _Cleaner:
    project: Project
    panel: Panel
    timeline: Timeline
    grouping: Grouping
    groups: dict[int, GroupVerdict]
    folder: Path

    def __call__(self, file: ChunkFile[Chunk]) -> tuple[str, int, int, list[bool]]:
        """Write one chunk. Return its digest, its new and its ended rows, and which spans name a series."""
        project, chunk = self.project, file.load()
        own_plans = {name for source in project.sources if len(source.id) == len(project.ids) for name in source.known}
        judge = Judge(
            chunk,
            self.timeline,
            project.cleaning,
            self.grouping.memberships(chunk),
            excluded=ruled_cells(self.panel, chunk, project.exclude),
            kept=ruled_cells(self.panel, chunk, project.cleaning.keep),
            plans=[index for index, covariate in enumerate(chunk.layout.known) if covariate.name in own_plans],
        )
        shape = (len(chunk.keys), len(self.groups), chunk.steps + chunk.layout.horizon)
        reasons, factors = np.zeros(shape, np.uint8), np.ones(shape, np.float16)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # A series with no values gives NaN.
            for index, (back, groups) in enumerate(self.groups.items()):
                own, sizes = judge.verdict(back, groups)
                reasons[:, index, : own.shape[1]] = own
                factors[:, index, : own.shape[1]] = np.minimum(sizes, np.finfo(np.float16).max)

        variables = chunk.keys["variable"].to_list()
        clean = CleanChunk(
            **{field.name: getattr(chunk, field.name) for field in fields(chunk)},
            backs=np.array(list(self.groups)),
            local=self.timeline.local,
            reasons=reasons,
            factors=factors,
            bases=_bases(chunk.target[:, : chunk.steps - self.panel.held_out]),
            bounds=np.array([project.bounds.get(name, (None, None)) for name in variables], float),
            means_zero=np.isin(variables, project.absent_means_zero),
        )
        clean.save(self.folder / file.name)
        find_spans(clean, self.panel.first_period).write_parquet(self.folder / SPAN_PARTS.replace("*", file.name))
        digest = hashlib.sha256(reasons.tobytes() + factors.tobytes() + clean.bounds.tobytes()).hexdigest()
        matches = [bool(ruled_rows(chunk, span).any()) for span in project.ruled_spans]
        return digest, int((clean.history().counts == 0).sum()), int(clean.has_ended.sum()), matches


def _bases(values: Floats) -> Floats:
    """Choose what to take off each series, from the values before the backtest. For most it is nothing."""
    low, high = (quantile[:, 0] for quantile in row_quantiles(values, 0.1, 0.9))
    span = np.where((high == low) & (np.abs(low) > EXACT_FLOATS), 1, high - low)
    return np.where((span > 0) & (np.abs(low) > LARGE_BASE * span), low - BASE_RANGES * span, 0)
