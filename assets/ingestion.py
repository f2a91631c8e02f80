"""The raw sources, and the unpartitioned asset that ingests them."""

import dagster as dg
import polars as pl

from ..pipeline.config.source import ROLES, Source
from ..pipeline.ingestion.ingest import ingest
from .graph import Graph, deps_of, slug
from .metadata import schema, table


class IngestionConfig(dg.Config):
    allow_removal: bool = False


def source_specs(graph: Graph) -> list[dg.AssetSpec]:
    names = [slug(source.label.rpartition("/")[2]) for source in graph.project.sources]
    return [
        dg.AssetSpec(
            graph.key("sources", name if names.count(name) == 1 else f"{name}_{number}"),
            description=f"A raw table, read in {source.mode} mode.",
            deps=deps_of(source),
            group_name="data",
            metadata={"path": source.path, "dagster/column_schema": _roles(source)},
        )
        for number, (name, source) in enumerate(zip(names, graph.project.sources, strict=True), 1)
    ]


def observations_asset(graph: Graph) -> dg.AssetsDefinition:
    @dg.asset(
        key=graph.key("observations"),
        deps=[*source_specs(graph), *graph.upstream],  # Within a run, Dagster orders only direct dependencies.
        group_name="data",
        required_resource_keys={graph.resource},
    )
    def observations(context: dg.AssetExecutionContext, config: IngestionConfig) -> dg.MaterializeResult[None]:
        """Every version of every source row. An ingestion that changes anything commits a numbered snapshot."""
        with graph.working(context) as forecasting:
            ingested = ingest(forecasting.project.file, config.allow_removal)
        project, tables = forecasting.project.file.project, ingested.snapshot.tables
        columns = dict.fromkeys(project.ids, "String") | {"timestamp": "Datetime"}
        columns |= dict.fromkeys(project.columns("target"), "Float64")
        metadata = schema(columns, sum(stored.rows for stored in tables.values() if stored.source.target))
        sources = pl.DataFrame({"source": list(tables), "rows": [stored.rows for stored in tables.values()]})
        metadata |= {
            "snapshot": ingested.snapshot.number,
            "changed rows": ingested.changed_rows,
            "sources": table(sources),
        }
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(str(ingested.snapshot.number)))

    return observations


def _roles(source: Source) -> dg.TableSchema:
    roles = dict.fromkeys(source.id, "id") | {
        source.time: "time",
        source.known_at: "known_at",
        source.available: "available",
        source.launch: "launch",
        source.end: "end",
        source.replaces: "replaces",
    }
    roles |= {name: role for role in ROLES for name in getattr(source, role)}
    return dg.TableSchema([dg.TableColumn(name, role) for name, role in roles.items() if name])
