"""Dagster resources for the project, the store and the compute, and the executors behind the last."""
