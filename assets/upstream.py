"""The sensor that follows the user's own assets, which the sources name as their `deps`."""

import dagster as dg

from .graph import Graph
from .schedule import todays_run

SECONDS_BETWEEN_LOOKS = 30


def deps_sensor(graph: Graph, job_name: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{job_name}_on_new_deps",
        job_name=job_name,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def on_new_deps(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the whole graph for today, once an upstream asset is new and none is still being made."""
        instance = context.instance
        entries = [record.asset_entry for record in instance.get_asset_records(graph.upstream)]
        newest = max((entry.last_materialization_storage_id or 0 for entry in entries), default=0)
        ingestions = instance.fetch_materializations(graph.key("observations"), limit=1).records
        if newest <= max([int(context.cursor or 0), *(record.storage_id for record in ingestions)]):
            return dg.SkipReason("No upstream asset is new.")
        runs = (instance.get_run_by_id(entry.last_run_id) for entry in entries if entry.last_run_id)
        if any(run and not run.is_finished for run in runs):
            return dg.SkipReason("An upstream asset is still being made.")
        context.update_cursor(str(newest))
        return todays_run(graph.project)

    return on_new_deps
