"""Choosing what to publish from the backtest, and the saved predictor that results."""
