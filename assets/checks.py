"""The check that stands between a candidate and its publication."""

import dagster as dg

from nightcast.assets.graph import Graph, failing_plainly
from nightcast.pipeline.publication.candidate import CANDIDATE
from nightcast.pipeline.publication.publish import refusal
from nightcast.resources.forecasting import Forecasting


def candidate_check(graph: Graph) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=graph.key("candidate_forecast"), blocking=True)
    def is_sound(context: dg.AssetCheckExecutionContext, forecasting: Forecasting) -> dg.AssetCheckResult:
        """The candidate is complete and finite, and its quantiles are in order."""
        with failing_plainly():
            problems = CANDIDATE.output(forecasting.run(context.run.tags["dagster/partition"])).summary.problems
        return dg.AssetCheckResult(passed=not problems, description=refusal(problems) if problems else None)

    return is_sound
