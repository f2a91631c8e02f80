"""Define where rows are written, and one entry of `outputs`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .place import NEEDS_TABLE, Place


class Destination(Place):
    """A destination is a table, a file, or a folder, whose path ends with a slash."""

    format: Literal["parquet", "csv", "xlsx"] = "parquet"  # It applies to a file in a folder.

    @property
    def label(self) -> str:
        return f"the table {self.table} at {self.path}" if self.table else self.path

    @property
    def is_folder(self) -> bool:
        return not self.table and self.path.endswith("/")

    def file(self, stem: str) -> str:
        """Return the path, with a file's name added if it is a folder's."""
        return f"{self.path}{stem}.{self.format}" if self.is_folder else self.path

    @model_validator(mode="after")
    def _only_a_database_has_a_table(self) -> Self:
        if self.is_on_server and not self.table:
            raise ValueError(f"name the `table` to write. {NEEDS_TABLE}")
        if self.table and not self.is_on_server:
            raise ValueError("a `table` needs a database's address as its path, such as postgresql://user@host/name.")
        if self.format != "parquet" and not self.is_folder:
            raise ValueError("`format` is for a folder, whose path ends with a slash. A file's suffix says its format.")
        return self


class OutputSpec(Destination):
    view: str | None = Field(None, pattern=r"^\w+$")
    query: str | None = None
    name: str | None = Field(None, pattern=r"^[A-Za-z0-9_]+$")

    @property
    def stem(self) -> str:
        return self.name or self.view or "query"

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if bool(self.view) == bool(self.query):
            raise ValueError("an output needs either `view` or `query`.")
        return self
