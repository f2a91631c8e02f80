"""The candidate stage, which forecasts from the cutoff and describes the result."""
