"""What is put right in a store before work starts in it."""

from .catalog import update_catalog
from .damage import discard_damaged_outputs
from .store import Store


def prepare_store(store: Store) -> None:
    """Make good a move, a kill or a damaged file. The caller holds the store's lock."""
    store.claim()
    update_catalog(store)
    discard_damaged_outputs(store)
