"""The forecasting itself, one module or folder a stage. Nothing here imports Dagster."""
