"""What is written beside every output, so that it can be traced and repeated."""

from functools import cache
from importlib.metadata import version

from pydantic import BaseModel, Field

from .store import FORMAT_VERSION


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("nightcast", "duckdb", "numpy", "polars", "torch")}


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    fingerprint: str
    libraries: dict[str, str] = Field(default_factory=library_versions)
