"""This module lends the formats of a project's own files to a table that is read beside them."""

from ..store.snapshots import InferredFormats, Snapshot


def usual_formats(snapshot: Snapshot, time: str | None) -> InferredFormats:
    """Take the lead source's formats, since a few dates may not show whether the day comes first."""
    lead = next(table for table in snapshot.tables.values() if table.source.target)
    formats = lead.inferred_formats
    usual = formats.dates.get(str(lead.source.time))
    return InferredFormats(decimal=formats.decimal, dates={time: usual} if time and usual else {})
