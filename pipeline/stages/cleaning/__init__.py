"""The cleaning stage, which asks of each series and period: was it trading, is its value complete, is it believable?

It answers once for the cutoff and once for each backtest origin, from the data up to there alone.
"""
