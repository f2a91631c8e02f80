"""The store keeps a copy of each object that a source names, so that an unchanged one is never fetched again."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PurePosixPath

from ..config.source import Source
from ..core.errors import NightcastError, counted
from ..store.store import Store
from .buckets import StoredObject, list_objects, open_bucket
from .files import DataFile

DOWNLOADS_AT_ONCE = 8
logger = logging.getLogger(__name__)


def download(pattern: str, store: Store) -> list[DataFile]:
    """Return local copies of the objects that `pattern` names, oldest first."""
    copies = {
        each: DataFile(store.downloads / each.version / PurePosixPath(each.key).name, each.address)
        for each in list_objects(pattern)
    }
    if missing := [each for each, copy in copies.items() if not copy.path.exists()]:
        logger.info("Downloading %s from %s", counted(len(missing), "object"), pattern)
        with open_bucket(pattern, "read") as (bucket, _), ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as threads:

            def fetch(each: StoredObject) -> None:
                with store.committing(copies[each].path) as staged:
                    bucket.get_file(each.key, str(staged))

            list(threads.map(fetch, missing))
    return list(copies.values())


def prune_downloads(store: Store, sources: Iterable[Source]) -> None:
    """Remove the copies of the objects that have changed, or that none of `sources` names."""
    # If a listing fails, nothing is removed, and whatever reads that source reports the failure.
    with suppress(NightcastError):
        named = {each.version for source in sources if source.is_in_bucket for each in list_objects(source.path)}
        for folder in set(store.downloads.glob("*")) - {store.downloads / version for version in named}:
            store.discard(folder)
