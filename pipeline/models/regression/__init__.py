"""Dynamic regression: each series' own response to the calendar and its covariates, and smoothing of what is left."""
