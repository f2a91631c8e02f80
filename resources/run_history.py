"""Dagster's own SQLite run history, with its databases kept open for the length of a command.

Dagster opens a database, compiles its statement and closes it again some 500 times in a run, which takes longer than
all the stages of a small project. The files are the same, so the UI and the daemon read them with Dagster's classes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._serdes import ConfigurableClassData

BUSY_SECONDS = 60


class KeptOpenEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # This creates the tables.
                address = self.conn_string_for_shard(shard)
                self._engines[shard] = sqlalchemy.create_engine(address, connect_args={"timeout": BUSY_SECONDS})
        with self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def kept_open_storage(home: Path) -> dict[str, object]:
    """Return the settings of an instance that keeps its events where Dagster would."""
    config = {"base_dir": str(home / "history" / "runs")}
    return {"event_log_storage": {"module": __name__, "class": KeptOpenEventLog.__name__, "config": config}}
