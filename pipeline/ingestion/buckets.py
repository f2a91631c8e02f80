"""This module lists, downloads and uploads objects through fsspec, whose drivers find their own credentials."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..config.place import BUCKET_SCHEMES
from ..core.errors import NightcastError
from ..core.extras import missing_extra
from ..core.fingerprint import fingerprint
from ..core.secrets import without_secrets
from .files import is_data_file

# The drivers of S3, Google Cloud Storage and Azure each have their own name for it.
TIME_KEYS = ("LastModified", "mtime", "last_modified")


@dataclass(frozen=True)
class StoredObject:
    address: str
    key: str  # The driver knows the object by this.
    version: str  # This changes whenever the object does.


@contextmanager
def open_bucket(address: str, verb: str) -> Iterator[tuple[Any, str]]:
    """Give a file system and the address as a path in it. Any failure is told as `Cannot <verb> <address>`."""
    import fsspec

    try:
        # A cached instance would go on with old listings and credentials in a process that lives long.
        yield fsspec.url_to_fs(address, skip_instance_cache=True, use_listings_cache=False)
    except NightcastError:
        raise
    except ImportError:
        raise missing_extra(address, BUCKET_SCHEMES[address.partition("://")[0]]) from None
    except Exception as error:  # The drivers' errors share no base.
        raise NightcastError(f"Cannot {verb} {address}: {without_secrets(error)}") from None


def list_objects(pattern: str) -> list[StoredObject]:
    """Return the objects that an address, prefix or glob names, oldest first."""
    found = {}
    with open_bucket(pattern, "read") as (bucket, path), suppress(FileNotFoundError):
        matches = bucket.glob(path, detail=True) if glob.has_magic(path) else {path: bucket.info(path)}
        for match, details in matches.items():
            if details["type"] == "file":
                found[match] = details
            else:
                inside = bucket.find(match, detail=True).items()
                found |= {key: each for key, each in inside if is_data_file(PurePosixPath(key).relative_to(match))}
    if not found:
        raise NightcastError(f"No data file found at {pattern}.")
    scheme = pattern.partition("://")[0]
    stamps = sorted((_stamp(details), key) for key, details in found.items())
    return [StoredObject(f"{scheme}://{key}", key, fingerprint(key, stamp, _tag(found[key]))) for stamp, key in stamps]


def upload(file: Path, address: str) -> None:
    with open_bucket(address, "write") as (bucket, path):
        bucket.put_file(str(file), path)


def _stamp(details: dict[str, Any]) -> str:
    return str(next((details[key] for key in TIME_KEYS if key in details), ""))


def _tag(details: dict[str, Any]) -> str:
    return f"{details['size']} {details.get('ETag') or details.get('etag')}"
