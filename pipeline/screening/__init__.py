"""The two tests that decide which time-varying covariates the models get."""
