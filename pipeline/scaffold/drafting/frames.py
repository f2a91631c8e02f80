"""This module saves the frames that `init` is given, since a project reads files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from ...core.errors import NightcastError


@contextmanager
def saving_frames(data: Sequence[str | pl.DataFrame], folder: Path, force: bool) -> Iterator[list[str]]:
    """Give a path for each part of the data. If no project comes of it, the folder's files are left as they were."""
    frames = {index: frame for index, frame in enumerate(data) if isinstance(frame, pl.DataFrame)}
    paths = {index: folder / f"{'related' if n else 'frame'}{n or ''}.parquet" for n, index in enumerate(frames)}
    if not force and (taken := [path for path in paths.values() if path.exists()]):
        raise NightcastError(f"{taken[0]} exists. Choose another folder, or replace it with `force=True`.")
    with ExitStack() as stack:
        for index, path in paths.items():
            stack.enter_context(_saved(frames[index], path))
        yield [str(paths.get(index, each)) for index, each in enumerate(data)]


@contextmanager
def _saved(frame: pl.DataFrame, path: Path) -> Iterator[None]:
    earlier = path.with_name(f".{path.name}.earlier")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            path.replace(earlier)
    except OSError as error:
        raise NightcastError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        try:
            frame.write_parquet(path)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise NightcastError(f"Cannot write {path}: {error}") from None
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        if earlier.exists():
            earlier.replace(path)
        raise
    earlier.unlink(missing_ok=True)
