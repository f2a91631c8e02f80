"""Loading a model class that a user has written, from beside the project file or from an installed package."""

import sys
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from .protocol import Model


def code_digest(reference: str, folder: Path | None) -> str:
    """Fingerprint the module or package that `module:Class` lies in, without running it."""
    package = _top_level(reference)
    spec = _beside(package, folder) or find_spec(package)
    if spec is None:
        raise NightcastError(f"There is no module '{package}', beside the project file or installed.")
    files = [path for root in spec.submodule_search_locations or () for path in sorted(Path(root).rglob("*.py"))]
    return fingerprint([path.read_bytes().hex() for path in files or [Path(str(spec.origin))] if path.is_file()])


def load_class(reference: str, folder: Path | None) -> type[Model[Any]]:
    """Import the class that `module:Class` names."""
    module, _, name = reference.partition(":")
    if folder and _beside(_top_level(reference), folder):
        module = f"{_package_for(folder, code_digest(reference, folder))}.{module}"
    try:
        found = getattr(import_module(module), name, None)
    except Exception as error:  # The user's module can raise anything.
        raise NightcastError(f"Cannot import {reference}: {type(error).__name__}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise NightcastError(f"{reference} is not a subclass of nightcast.api.Model.")
    if "predict" in found.__abstractmethods__:
        raise NightcastError(f"{reference} has no `predict` method.")
    return found


def _top_level(reference: str) -> str:
    return reference.partition(":")[0].partition(".")[0]


def _beside(package: str, folder: Path | None) -> ModuleSpec | None:
    invalidate_caches()  # The file may be newer than this process.
    return PathFinder.find_spec(package, [str(folder)]) if folder else None


def _package_for(folder: Path, digest: str) -> str:
    """Name a package that stands for the project's folder as it is now.

    Workers outlast a run, so a plain import would keep an edited file's old code, or another project's `models.py`.
    """
    name = f"nightcast_project_{fingerprint(folder, digest)}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
    if str(folder) not in sys.path:  # This lets the module import the files beside it.
        sys.path.append(str(folder))
    return name
