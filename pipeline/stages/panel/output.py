"""The panel as later stages get it."""

import math

from ...core.calendar import Calendar
from ...core.history import Layout
from ...evaluation.splits import Window
from ...store.cache import Output
from .chunk import ChunkFile


class Panel(Output):
    """Every series on one calendar grid, in chunks that lie in the folder."""

    name = "panel"
    version = 3

    layout: Layout
    calendar: Calendar
    ids: tuple[str, ...]
    series: int
    new_rows: int  # These have no history.
    observations: int
    first_period: int
    cutoff: int
    typical_length: int
    chunks: int
    windows: tuple[Window, ...]
    notes: tuple[str, ...]
    digest: str  # It covers everything in the chunks.

    @property
    def data_version(self) -> str:
        """It follows the content, so a run that sees the same rows at another moment repeats no later work."""
        return self.digest

    @property
    def steps(self) -> int:
        return self.cutoff + 1 - self.first_period

    @property
    def held_out(self) -> int:
        """Nothing that is backtested may be fitted on this many periods at the end."""
        return self.windows[0].back if self.windows else 0

    @property
    def rows(self) -> int:
        return self.series * len(self.layout.variables)

    @property
    def key_columns(self) -> list[str]:
        """These columns tell the rows apart in every table that a stage writes."""
        return ["series", "variable"] if self.ids else ["variable"]

    @property
    def labels(self) -> list[str]:
        """Series can be grouped and chosen by these columns."""
        return [*self.ids, *(covariate.name for covariate in self.layout.static)]

    def chunk_files(self, kept: tuple[str, ...] | None = None, most: float = math.inf) -> list[ChunkFile]:
        """List the chunks, with only the `kept` covariates, and an even sample of about `most` series."""
        stride = max(int(self.chunks / most), 1)  # A chunk that is read gives at least one series.
        share = min(most * stride / self.series, 1)
        return [ChunkFile(self.folder, index, self.layout, kept, share) for index in range(0, self.chunks, stride)]
