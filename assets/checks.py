"""The checks that stand between a candidate and its publication, and the one that follows it."""

import warnings
from collections.abc import Callable, Iterator

import dagster as dg

from ..pipeline.outputs.alarm import clear_alarm, raise_alarm
from ..pipeline.stages.checks.stage import review_candidate, stored_review
from ..pipeline.store.check_report import AFTER_PUBLICATION, BLOCKING, WARNINGS, CheckReport
from ..pipeline.store.run import Run
from .graph import Graph


def asset_checks(graph: Graph) -> list[dg.AssetChecksDefinition]:
    return [
        _checks_of(graph, "candidate_forecast", BLOCKING | WARNINGS, review_candidate),
        _checks_of(graph, "live_accuracy", AFTER_PUBLICATION, stored_review),
    ]


def _checks_of(
    graph: Graph, asset: str, descriptions: dict[str, str], review_of: Callable[[Run], CheckReport]
) -> dg.AssetChecksDefinition:
    # Partitioned checks are a preview. Without them, a backfill's passes would hide today's failure.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        specs = [
            dg.AssetCheckSpec(
                name,
                asset=graph.key(asset),
                description=description,
                blocking=name in BLOCKING,
                partitions_def=graph.partitions,
            )
            for name, description in descriptions.items()
        ]

    @dg.multi_asset_check(name=f"{graph.name}_{asset}_checks", specs=specs, required_resource_keys={graph.resource})
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with graph.working(context) as forecasting:
            review = review_of(forecasting.run(context.partition_key))
        if review.refusal:
            raise_alarm(forecasting.project.file, review.as_of, review.refusal)
        else:
            clear_alarm(forecasting.project.file, review.as_of)
        for name in descriptions:
            finding = review.findings.get(name)
            yield dg.AssetCheckResult(
                check_name=name,
                passed=not finding,
                description=finding,
                severity=dg.AssetCheckSeverity.ERROR if name in BLOCKING else dg.AssetCheckSeverity.WARN,
                metadata={"refusal": review.refusal} if finding and name in BLOCKING else {},
            )
        if review.refusal and BLOCKING.keys() & descriptions:  # Dagster's own error names the check but not the reason
            raise dg.Failure(review.refusal, allow_retries=False)

    return checks
