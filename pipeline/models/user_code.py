"""Loading a model class that a user has written, and refusing one that does not follow the protocol."""

import inspect
from pathlib import Path
from typing import Any

from ..core.errors import NightcastError
from ..core.settings import Settings
from .protocol import Model
from .user_modules import find_package, import_current


def code_digest(reference: str, folder: Path | None) -> str | None:
    """Fingerprint the module or package that `module:Class` lies in, if it can be read.

    Only `load_class` says why it cannot, so that the commands that need no model still work.
    """
    try:
        return find_package(reference.partition(":")[0], folder).digest
    except NightcastError:
        return None


def load_class(reference: str, folder: Path | None) -> type[Model[Any]]:
    """Import the class that `module:Class` names."""
    module, _, name = reference.partition(":")
    package = find_package(module, folder)
    try:
        found = getattr(import_current(module, package, folder), name, None)
    except Exception as error:  # The user's module can raise anything.
        raise NightcastError(f"Cannot import {reference}: {type(error).__name__}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise NightcastError(f"{reference} is not a subclass of nightcast.api.Model.")
    if "predict" in found.__abstractmethods__:
        raise NightcastError(f"{reference} has no `predict` method.")
    if not (isinstance(found.settings_type, type) and issubclass(found.settings_type, Settings)):
        raise NightcastError(f"The `settings_type` of {reference} must be a subclass of nightcast.api.Settings.")
    try:
        inspect.signature(found).bind("settings", "device")
    except TypeError:
        raise NightcastError(
            f"The `__init__` of {reference} must take `settings` and `device`, and pass them to `super().__init__`."
        ) from None
    return found
