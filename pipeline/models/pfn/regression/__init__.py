"""Dynamic regression, which finds each series' own response to the calendar and its known covariates."""
