"""The stages that read what planners add to a forecast: their overrides, and the stock."""
