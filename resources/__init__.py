"""Dagster resources: the project, the store and the compute."""
