"""This package holds the ways to start a project: `init`, the demo, and the import from Amazon Forecast.

No run depends on it.
"""
