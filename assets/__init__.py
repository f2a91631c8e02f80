"""Thin Dagster assets, their check, the job and its schedule, and the Definitions factory."""
