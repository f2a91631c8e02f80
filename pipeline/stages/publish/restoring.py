"""Going back, by publishing an earlier version of a date again as a new one."""

import logging
from datetime import date

from ...core.errors import NightcastError
from ...store.catalog import update_catalog
from ...store.records import Record, add_records, list_records, next_version, records_of, shown_publications
from ...store.store import Store
from ...store.versions import FORECASTS
from ...store.warm_start import state_of
from .publication import Publication

logger = logging.getLogger(__name__)


def find_version(store: Store, as_of: date, version: int | str) -> Record:
    """Return the forecast to go back to. A backfill cannot take the place of a live forecast."""
    if not (shown := shown_publications(store).get(as_of)):
        raise NightcastError(f"Nothing has been published for {as_of}.")
    records = list_records(store, FORECASTS)
    choices = {str(record.version): record for record in records if (record.as_of, record.kind) == (as_of, shown.kind)}
    if str(version) not in choices:
        raise NightcastError(f"{as_of} has no {shown.kind} version {version}. It has: {', '.join(choices)}.")
    return choices[str(version)]


def restore(store: Store, as_of: date, version: int | str) -> Publication:
    """Publish a version again with all its views and models. The caller holds the store's lock."""
    earlier, shown = find_version(store, as_of, version), shown_publications(store)[as_of]
    if earlier.version in (shown.version, shown.manifest.restored_from):
        logger.info("The views show version %d of %s already", earlier.version, as_of)
        return Publication.of(shown)
    number = next_version(store, as_of)
    taken_back = {shown.manifest.fingerprint, *shown.manifest.taken_back} - {earlier.manifest.fingerprint}
    changes = {"publication": number, "restored_from": earlier.version, "taken_back": tuple(sorted(taken_back))}
    if state := state_of(store, earlier):
        state.save(store, number)
    views = {view: record.rows() for view, record in records_of(store, earlier).items()} | {FORECASTS: earlier.rows()}
    record = add_records(store, as_of, earlier.kind, number, earlier.manifest.model_copy(update=changes), views)
    update_catalog(store, just_written=True)
    logger.info("Published version %d of %s again, as version %d", earlier.version, as_of, number)
    return Publication.of(record, is_new=True)
