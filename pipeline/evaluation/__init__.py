"""This package holds metrics, backtest splits, ensemble weights and calibration.

Code belongs here if it judges or combines forecasts, takes arrays and touches no file.
"""
