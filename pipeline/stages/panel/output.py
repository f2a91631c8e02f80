"""The panel as later stages get it."""

from ...core.calendar import Calendar
from ...core.history import Layout
from ...evaluation.splits import Window
from ...store.cache import Output
from .chunk import Chunk, ChunkFile
from .deliveries import Deliveries
from .series import Respelling


class PanelShape(Output):
    """Every series on one calendar grid, in chunks that lie in the folder."""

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


class Panel(PanelShape):
    """The series as they were delivered."""

    name = "panel"
    version = 5

    deliveries: Deliveries
    respelt: tuple[Respelling, ...]

    def chunk_files(self) -> list[ChunkFile[Chunk]]:
        return [ChunkFile(Chunk, self.folder, index, self.layout) for index in range(self.chunks)]
