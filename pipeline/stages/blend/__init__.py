"""The blend stage, which weights and calibrates the models by their backtest, and scores the result."""
