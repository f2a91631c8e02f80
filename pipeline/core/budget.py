"""Work out how much of this machine a run may use."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import duckdb
from pydantic import ByteSize, TypeAdapter

GIB = 2**30
MEMORY_FOR_A_CORE, LEAST_DEFAULT_MEMORY = 2 * GIB, 4 * GIB
MEMORY_OF_A_WORKER = 1.5 * GIB  # It holds the libraries, and one chunk or the training sample.
DATABASE_SHARE = 0.35  # The rest is for idle workers, and for what DuckDB does not count.


@dataclass(frozen=True)
class Budget:
    memory: int  # It is in bytes.
    cores: int

    @classmethod
    def of(cls, memory: int | None = None, cores: int | None = None) -> Self:
        most_memory, most_cores = _machine()
        cores = cores or most_cores
        memory = memory or min(max(MEMORY_FOR_A_CORE * cores, LEAST_DEFAULT_MEMORY), most_memory)
        return cls(memory, max(min(cores, int(memory / MEMORY_OF_A_WORKER)), 1))

    @property
    def database_memory(self) -> int:
        return int(DATABASE_SHARE * self.memory)


@cache
def _machine() -> tuple[int, int]:
    """Return DuckDB's defaults, which respect a container's limits: 80% of the memory, and all cores."""
    with duckdb.connect() as database:
        settings = database.sql("SELECT current_setting('memory_limit'), current_setting('threads')")
        ((memory, cores),) = settings.fetchall()
    return TypeAdapter(ByteSize).validate_python(memory), cores
