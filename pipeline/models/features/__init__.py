"""This package holds the inputs that ridge, LightGBM and the networks share.

Encoded covariates, windows and baseline forecasts belong here. What only one model reads stays with that model.
"""
