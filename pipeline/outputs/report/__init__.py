"""The report, which is one HTML page about the newest forecast, and the chart for notebooks."""
