"""Which past dates a backfill can pass over, since a run would only repeat their forecast."""

from datetime import date, datetime
from pathlib import Path

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.fingerprint import fingerprint
from ...store.point_in_time import PointInTime, fix_point_in_time
from ...store.records import Record, standing_publications
from ...store.run import Run
from ...store.store import Store


def is_published(project: Project, store: Store, as_of: date) -> bool:
    """Tell whether a past date's forecast was made from, or confirmed on, what a new run would use."""
    _, point = fix_point_in_time(project, store, as_of)
    wanted, path = _inputs(project, point), _confirmation_path(store, as_of)
    confirmation = path.read_text(errors="replace") if path.exists() else None
    for record in standing_publications(store, as_of, "backfill"):
        manifest = record.manifest
        used = (manifest.snapshot, _reach(project, point.snapshot.calendar, manifest.moment), manifest.settings)
        if used == wanted or confirmation == fingerprint(manifest.fingerprint, wanted):
            return True
    return False


def confirm(run: Run, point: PointInTime, record: Record) -> None:
    """Note that a run found nothing to add to a publication, whose own manifest cannot be changed to say so."""
    confirmation = fingerprint(record.manifest.fingerprint, _inputs(run.project, point))
    run.store.write_text(_confirmation_path(run.store, run.as_of), confirmation)


def _confirmation_path(store: Store, as_of: date) -> Path:
    return store.date_folder(as_of) / "confirmed.txt"


def _inputs(project: Project, point: PointInTime) -> tuple[int, datetime | int, str]:
    return point.snapshot.number, _reach(project, point.snapshot.calendar, point.moment), project.digest()


def _reach(project: Project, calendar: Calendar, moment: datetime) -> datetime | int:
    """Return how far a moment sees into a snapshot. Without `known_at`, only its last settled period counts."""
    if any(source.known_at for source in project.sources):
        return moment
    return calendar.last_ended(moment - project.settles_after, project.zone)
