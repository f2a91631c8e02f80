"""Running the project's Dagster job in this process, so that every run shows in the UI."""

from collections.abc import Sequence
from datetime import date

import dagster as dg
import yaml
from filelock import FileLock

from ..assets.definitions import build_definitions, job_name
from ..assets.failures import failure_of
from ..assets.graph import slug
from ..assets.monitor import LIVE_TAG, review_runs
from ..pipeline.config import clock
from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.outputs.alarm import raise_alarm
from ..pipeline.stages.training.selection import check_model_settings
from ..pipeline.store.check_report import OVERRIDE_TAG
from ..pipeline.store.overrides import VERSION_TAG
from ..resources.run_history import kept_open_storage
from .instance import LOCATION, dagster_home

# The output belongs on the terminal, and the processes that would copy it each print a traceback on Ctrl-C.
NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
STORAGE_SETTINGS = {"storage", "event_log_storage", "instance_class"}  # With these, the owner has chosen a storage.


def execute(
    file: ProjectFile,
    as_of: date,
    job: str = "forecast",
    allow_removal: bool = False,
    publish_anyway: bool = False,
    version: int | None = None,
    outputs: Sequence[str] = (),
) -> None:
    """Run one of the project's jobs. To publish anyway, run only what follows the candidate's checks."""
    definitions, name = build_definitions(file.path, reaching=as_of), slug(file.project.name)
    config: dict[str, object] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    # Without this tag the run is missing from the job's own page.
    tags, selection = {".dagster/repository": f"__repository__@{LOCATION}"}, None
    if allow_removal:
        config["ops"] = {f"{name}__observations": {"config": {"allow_removal": True}}}
    if publish_anyway:
        tags[OVERRIDE_TAG] = "true"
        selection = [dg.AssetKey([name, asset]) for asset in ("published_forecast", "live_accuracy")]
    if version is not None:
        tags[VERSION_TAG], selection = str(version), [dg.AssetKey([name, "published_forecast"])]
    if selection or outputs:
        selection = (selection or []) + [
            dg.AssetKey([name, "outputs", each]) for each in outputs or file.project.named_outputs
        ]
    if as_of == clock.today(file.project):
        tags[LIVE_TAG] = "true"
    try:
        check_model_settings(file.project)
        with open_instance(file) as instance:
            review_runs(instance, file)  # A run that was killed is reported before this one can clear the alarm.
            definition = definitions.resolve_job_def(job_name(file, job))
            result = definition.execute_in_process(
                run_config=config,
                instance=instance,
                partition_key=as_of.isoformat() if definition.partitions_def else None,
                asset_selection=selection,
                tags=tags,
                raise_on_error=False,
            )
            review_runs(instance, file)
    except Exception as error:  # The run history has no failed run for the review to find.
        if LIVE_TAG in tags:
            raise_alarm(file, as_of, str(error))
        raise
    if not result.success:
        raise failure_of(result.all_events)


def open_instance(file: ProjectFile) -> dg.DagsterInstance:
    home = dagster_home(file)
    with FileLock(home / ".lock"):  # Two first runs would both create the instance's tables.
        try:
            settings = yaml.safe_load((home / "dagster.yaml").read_bytes()) or {}
            storage = {} if STORAGE_SETTINGS.intersection(settings) else kept_open_storage(home)
            return dg.DagsterInstance.local_temp(str(home), overrides={"compute_logs": NO_CAPTURE, **storage})
        except Exception as error:  # Each kind of storage has its own errors.
            reason = " ".join(str(error).split()[:50])
            raise NightcastError(
                f"Cannot open the run history that {home / 'dagster.yaml'} describes: {reason}"
            ) from None
