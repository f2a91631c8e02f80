"""The screening stage, whose statistical tests decide which time-varying covariates the models get."""
