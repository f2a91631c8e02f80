"""Metrics, backtest splits, ensemble weights and calibration. Code here takes arrays and touches no file."""
