"""The owner's overrides: publishing what a check has blocked, and going back to an earlier version."""

from .check_report import CheckReport
from .records import RecordManifest, standing_publications
from .store import Store

VERSION_TAG = "nightcast/publish_version"


def with_overrides(store: Store, report: CheckReport) -> CheckReport:
    """Keep a check overridden for the rest of its date, and for as long as later runs have nothing new."""
    for record in standing_publications(store, report.as_of, report.kind):
        manifest = record.manifest
        if manifest.overridden and manifest.fingerprint == report.fingerprint:
            report = report.model_copy(update={"results": report.results | manifest.overridden})
        elif record.as_of != report.as_of:
            continue
        if report.blocking and report.blocking.keys() <= manifest.overridden.keys():
            return report.model_copy(update={"overridden": True})
    return report


def describe_overrides(manifest: RecordManifest) -> list[str]:
    sentences = [f"It was published although `{name}` failed. {why}" for name, why in manifest.overridden.items()]
    if manifest.restored_from:
        sentences.insert(0, f"Version {manifest.publication} goes back to version {manifest.restored_from}.")
    return sentences
