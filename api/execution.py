"""Running the project's Dagster job in this process, so that every run shows in the UI."""

from datetime import date

import dagster as dg
from filelock import FileLock

from ..assets.definitions import build_definitions, job_name
from ..assets.graph import OVERRIDE_TAG, slug
from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import BlockedError, NightcastError
from ..pipeline.outputs.alarm import raise_alarm
from ..pipeline.stages.training.selection import check_model_settings
from .instance import LOCATION, dagster_home


def execute(
    file: ProjectFile, as_of: date, job: str = "forecast", allow_removal: bool = False, publish_anyway: bool = False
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
    try:
        check_model_settings(file.project)
        with _open_instance(file) as instance:
            result = definitions.resolve_job_def(job_name(file, job)).execute_in_process(
                run_config=config,
                instance=instance,
                partition_key=as_of.isoformat(),
                asset_selection=selection,
                tags=tags,
                raise_on_error=False,
            )
    except Exception as error:  # an asset raises the alarm for its own failure, and this is none of theirs
        raise_alarm(file, as_of, str(error))
        raise
    if not result.success:
        raise _failure(result)


def _open_instance(file: ProjectFile) -> dg.DagsterInstance:
    home = dagster_home(file)
    with FileLock(home / ".lock"):  # two first runs would both create the instance's tables
        try:
            return dg.DagsterInstance.from_config(str(home))
        except Exception as error:  # each kind of storage has its own
            reason = " ".join(str(error).split()[:50])
            raise NightcastError(
                f"Cannot open the run history that {home / 'dagster.yaml'} describes: {reason}"
            ) from None


def _failure(result: dg.ExecuteInProcessResult) -> BaseException:
    for check in result.get_asset_check_evaluations():
        if "refusal" in check.metadata:
            return BlockedError(check.metadata["refusal"].value)
    errors = []
    for event in result.all_events:
        if event.is_step_failure and (planned := event.step_failure_data.user_failure_data):
            return NightcastError(planned.description)
        if error := getattr(event.event_specific_data, "error", None):
            errors.append(error)
    if any("Interrupt" in (error.cls_name or "") for error in errors):
        return KeyboardInterrupt()
    if not errors:
        return RuntimeError("The run failed.")
    return RuntimeError(f"The run failed.\n{errors[0].to_string()}")
