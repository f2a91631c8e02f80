"""What is put right in a store before work starts in it."""

from .catalog import update_catalog
from .snapshot_files import discard_damaged_compactions
from .store import Store


def prepare_store(store: Store) -> None:
    """Make good a move, a kill or a damaged file. The caller holds the store's lock."""
    store.claim()
    update_catalog(store)
    discard_damaged_compactions(store)
