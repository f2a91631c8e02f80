"""The inputs that ridge, LightGBM and the networks share: encoded covariates, windows and baseline forecasts."""
