"""Everything that defines Dagster assets, checks, jobs and schedules. The work itself belongs in `pipeline`."""
