"""Finding the module or package that holds a user's model, and importing it as it is now."""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source, module_from_spec
from pathlib import Path
from types import ModuleType

import psutil

from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint

# A user's module is imported under its own name, so it would take the place of these.
RESERVED_NAMES = sys.stdlib_module_names | {"nightcast"}


@dataclass(frozen=True)
class Package:
    """A top-level module or package, with its files and their fingerprint."""

    spec: ModuleSpec
    files: list[Path]
    digest: str


_imported: dict[str, Package] = {}
_added_folders: set[str] = set()  # These are on `sys.path` only because a project lies in them.
_importing = threading.RLock()  # A Dask worker runs its tasks in threads.


def find_package(module: str, folder: Path | None) -> Package:
    """Find the package that a module lies in, beside the project file or else installed, without running it."""
    name = module.partition(".")[0]
    if name in RESERVED_NAMES:
        raise NightcastError(f"The name '{name}' belongs to Python or Nightcast. Give your module another.")
    if not (spec := _find_spec(name, folder)):
        raise NightcastError(f"There is no module '{name}', beside the project file or installed.")
    paths = [path for root in spec.submodule_search_locations or () for path in sorted(Path(root).rglob("*.py"))]
    files = [path for path in paths or [Path(str(spec.origin))] if path.is_file()]
    try:
        return Package(spec, files, fingerprint([path.read_bytes().hex() for path in files]))
    except OSError as error:
        raise NightcastError(f"Cannot read {error.filename}: {error.strerror}.") from None


def import_current(module: str, package: Package, folder: Path | None) -> ModuleType:
    """Import a module of the package.

    Workers and notebooks outlast a run, so a plain import would keep old code, or another project's `models.py`.
    """
    with _importing:
        if folder and str(folder) not in sys.path:  # This lets the module import the files beside it.
            sys.path.append(str(folder))
            _added_folders.add(str(folder))
        if not _is_current(package):
            _import_afresh(package)
        _imported[package.spec.name] = package
        return import_module(module)


def _find_spec(name: str, folder: Path | None) -> ModuleSpec | None:
    """Ask the finders themselves, since `importlib.util.find_spec` answers with whatever was imported before."""
    invalidate_caches()  # The file may be newer than this process.
    installed = [entry for entry in sys.path if entry not in _added_folders]
    path = [str(folder), *installed] if folder else installed
    specs = [spec for finder in sys.meta_path if (spec := finder.find_spec(name, path))]
    # A folder with no `__init__.py` has no origin. It may hold only data, so it comes last.
    found = min(specs, key=lambda spec: spec.origin is None, default=None)
    if found and found.submodule_search_locations:  # Such a folder's own list would follow `sys.path` from now on.
        found.submodule_search_locations = list(dict.fromkeys(found.submodule_search_locations))
    return found


def _is_current(package: Package) -> bool:
    """Tell whether this process holds the package as its files now are."""
    if not (module := sys.modules.get(package.spec.name)):
        return False
    if earlier := _imported.get(package.spec.name):
        return (earlier.files, earlier.digest) == (package.files, package.digest)
    # The user's own program has imported it, at some time since the process began.
    started = psutil.Process().create_time()
    is_same_place = getattr(module, "__file__", None) == package.spec.origin
    return is_same_place and all(path.stat().st_mtime < started for path in package.files)


def _import_afresh(package: Package) -> None:
    spec = package.spec
    _forget(spec.name)
    for path in package.files:
        _drop_older_bytecode(path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        assert spec.loader  # `module_from_spec` gives a plain folder one too.
        spec.loader.exec_module(module)
    except BaseException:
        _forget(spec.name)
        raise


def _forget(package: str) -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]


def _drop_older_bytecode(source: Path) -> None:
    """Remove it, since Python trusts it after an edit that keeps the file's size and comes in the same second."""
    bytecode = Path(cache_from_source(str(source)))
    with suppress(OSError):
        if bytecode.stat().st_mtime_ns <= source.stat().st_mtime_ns:
            bytecode.unlink()
