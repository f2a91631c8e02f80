"""The training stage, which selects the models and fits each on the data before the backtest."""
