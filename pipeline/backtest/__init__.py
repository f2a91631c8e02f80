"""Forecasts of the recent past, and how good they were."""
