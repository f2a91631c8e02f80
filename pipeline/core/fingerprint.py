"""Make stable digests of settings and data, and the seeds that derive from them."""

import hashlib

from pydantic_core import to_json


def fingerprint(*parts: object) -> str:
    """Return a short digest of anything that pydantic can write as JSON."""
    return hashlib.sha256(to_json(parts)).hexdigest()[:20]


def derive_seed(*parts: object) -> int:
    """Return a seed that depends on its parts alone, so that the order of work does not matter."""
    return int(fingerprint(*parts)[:7], 16)
