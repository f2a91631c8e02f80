"""The checks that stand between a candidate and its publication, and the one that follows it."""

import warnings
from collections.abc import Iterator

import dagster as dg

from ..pipeline.config.checks import AFTER_PUBLICATION, BLOCKING, WARNINGS
from ..pipeline.stages.checks.stage import Checks
from ..pipeline.stages.graph import Outputs
from ..pipeline.store.check_report import OVERRIDE_TAG, CheckReport
from .graph import Graph


def built_in_checks(graph: Graph) -> list[dg.AssetChecksDefinition]:
    return [
        _checks_of(graph, "candidate_forecast", BLOCKING | WARNINGS),
        _checks_of(graph, "live_accuracy", AFTER_PUBLICATION),
    ]


def _checks_of(graph: Graph, asset: str, descriptions: dict[str, str]) -> dg.AssetChecksDefinition:
    # Partitioned checks are a preview. Without them, a backfill's passes would hide today's failure.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        specs = [
            dg.AssetCheckSpec(
                name,
                asset=graph.key(asset),
                description=description,
                blocking=name not in AFTER_PUBLICATION,
                partitions_def=graph.partitions,
            )
            for name, description in descriptions.items()
        ]

    @dg.multi_asset_check(name=f"{graph.name}_{asset}_checks", specs=specs, required_resource_keys={graph.resource})
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with graph.working(context) as forecasting:
            run = forecasting.run(context.partition_key)
            report = CheckReport.read(run.store, run.as_of, Outputs(run)[Checks].report.kind)
        report.overridden |= context.run.tags.get(OVERRIDE_TAG) == "true"
        for name in descriptions:
            failure, blocks = report.results.get(name), report.severity(name) == "block" and not report.overridden
            yield dg.AssetCheckResult(
                check_name=name,
                passed=not failure,
                description=failure,
                severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
                metadata={"refusal": report.refusal} if failure and blocks else {"outcome": report.outcome(name)},
            )
        if report.refusal and BLOCKING.keys() & descriptions:  # Dagster's own error names the check but not the reason.
            raise dg.Failure(report.refusal, allow_retries=False)

    return checks
