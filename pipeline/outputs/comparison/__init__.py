"""Scoring a project's past forecasts beside those of another project, or of someone else."""
