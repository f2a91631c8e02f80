"""The backtest stage, in which each fitted model forecasts the recent past and is scored."""
