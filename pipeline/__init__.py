"""The forecasting itself, which never imports Dagster.

Each folder imports only those before it: core, models, evaluation, config, store, ingestion, stages, outputs, scaffold.
"""
