"""The report: one HTML page about the newest forecast."""
