"""The stages that weight the models by their backtest, and save them as one predictor."""
