"""This package holds metrics, backtest splits, ensemble weights, calibration, the copula and the stock simulation.

Code belongs here if it judges or combines forecasts, takes arrays and knows nothing of the store.
"""
