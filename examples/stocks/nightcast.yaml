# Daily closing prices of a few shares, with a file for each.
# Data: Yahoo Finance. Put the files, with the columns Date, Symbol and Close, beside this one.
#
# Market holidays are absent from the files, and count neither as steps nor as returns.
# The view forecast_paths holds the 1,000 simulated paths of each share.
name: stocks
frequency: B
horizon: 200
sources:
  - path: "*.csv"
    id: [Symbol]
    time: Date
    target: Close
models: [random_walk]
quantiles: [0.05, 0.5, 0.95]
store_paths: true
