"""Find in a run's events why it failed."""

from collections.abc import Sequence

import dagster as dg

from ..pipeline.core.errors import BlockedError, NightcastError

STOPPED = "The run was stopped before it finished."


def failure_of(events: Sequence[dg.DagsterEvent]) -> BaseException:
    """Return the error for a caller to raise. Its text is the reason, and any traceback is in its notes."""
    for event in events:
        if isinstance(check := event.event_specific_data, dg.AssetCheckEvaluation) and "refusal" in check.metadata:
            return BlockedError(check.metadata["refusal"].value)
    for event in events:
        if event.is_step_failure and (planned := event.step_failure_data.user_failure_data):
            return NightcastError(planned.description)
    errors = [error for event in events if (error := getattr(event.event_specific_data, "error", None))]
    canceled = any(event.event_type == dg.DagsterEventType.RUN_CANCELED for event in events)
    if canceled or any("Interrupt" in (error.cls_name or "") for error in errors):
        return KeyboardInterrupt(STOPPED)
    if not errors:
        return RuntimeError(next((event.message for event in events if event.is_job_failure), "The run failed."))
    cause = errors[0].cause or errors[0]  # Dagster wraps what our code raises.
    failure = RuntimeError(cause.message.strip())
    failure.add_note(errors[0].to_string())
    return failure
